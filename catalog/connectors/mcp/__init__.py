"""Calling MCP servers. The SDK speaks the protocol; the bytes go through transports that know what has left."""
