# For benchmarks/reset.py. This folder has to be on PYTHONPATH.
version: 1
high_level: faulty_policies:Erratic
low_level: skills
