"""The `agent` high level: a model that calls the skills as tools, by an API or over MCP."""
