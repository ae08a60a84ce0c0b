"""Config files, the trust that a person gives them, and the policy that results."""
