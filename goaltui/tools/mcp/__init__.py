"""Tools from MCP servers. The large `mcp` package is imported only when a server starts."""
