# Molmo 2 behind an OpenAI-compatible endpoint, with motion-planned skills. The endpoint cannot tell
# how its checkpoint was trained, so check the last three values against its config.yaml.
version: 1
high_level: molmo
low_level: skills
trained_on: upstream
latency: 1.0
molmo:
  url: http://127.0.0.1:8000/v1
  variant: plan
  crop: [0, 0, 640, 360]
  point_offset: 5
