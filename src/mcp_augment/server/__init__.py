"""The MCP server and its transports. Only this package imports `mcp`."""
