# The same planner, deciding from the twin's truth. The skills still work from pixels.
version: 1
high_level: oracle
low_level: skills
latency: 0.0
