"""Entry points for other tools: an MCP server and a pytest plugin."""
