# What `toyblocks collect` records: the planned skills on the twin's truth, with detours.
version: 1
high_level: oracle
low_level: demonstrator
latency: 0
