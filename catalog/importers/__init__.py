"""Turning MCP tool lists, OpenAPI files and function definitions into drafts. Nothing here publishes a tool."""
