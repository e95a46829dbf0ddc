"""The MCP gateway: the agent API as tools."""
