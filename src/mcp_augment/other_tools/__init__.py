"""What the tools of other MCP servers do, and those of a client that are no plain shell or file tool."""
