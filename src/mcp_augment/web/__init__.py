"""The local page: questions, activity, the policy and undo."""
