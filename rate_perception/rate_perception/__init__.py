"""GelSight-style rendering, and the camera and tactile nodes."""
