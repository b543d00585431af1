# A model that calls the skills as tools, through an OpenAI-compatible or an Anthropic endpoint.
# Name it in TOYBLOCKS_AGENT_MODEL, or as `model` in a copy of this card. See docs/agents.md.
version: 1
high_level: agent
low_level: skills
latency: 0
agent:
  calls: 120            # the budgets of one trial
  seconds: 1800
  tokens: 1000000
  marks: none           # numbers or labels: draw them on the blocks, and point by number
  thoughts: false       # true: each action has to come with a thought
  descriptions: default
