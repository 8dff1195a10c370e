# A pick and place, in a scene of your own. docs/own-scene.md explains it.
version: 1
name: pick_and_place
rate_hz: 20
max_seconds: 12

robot: panda
home: [0.0, 0.1692, 0.0, -2.5663, 0.0, 2.7356, 0.7854, 0.03]  # pointing down, 0.1 m above the table

contact:
  depth_limit_mm: 1.0

scene: scene.py:PickAndPlace
