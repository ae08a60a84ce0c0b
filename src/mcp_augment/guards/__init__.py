"""The built-in guards and the user's rules. They only judge: nothing here runs the call."""
