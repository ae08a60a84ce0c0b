"""Controls for several agents in one repository. Each is off until the config declares it."""
