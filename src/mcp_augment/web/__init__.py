"""The local page: questions, activity and the policy."""
