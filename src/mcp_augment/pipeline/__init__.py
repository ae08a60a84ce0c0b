"""The life of one call, written once for the MCP server and the native hook."""
