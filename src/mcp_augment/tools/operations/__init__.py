"""What the tools do once a call has been let through. Nothing here judges."""
