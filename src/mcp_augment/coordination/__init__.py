"""Controls for several agents in one repository. One that is not declared is never even imported."""
