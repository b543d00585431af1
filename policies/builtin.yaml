# RGB-D perception and symbolic search, with motion-planned skills. Needs no weights.
version: 1
high_level: planner
low_level: skills
latency: 0.2
