# An MCP client calls the skills as tools, through `toyblocks mcp`. See docs/agents.md.
version: 1
high_level: agent
low_level: skills
latency: 0
agent:
  api: mcp
