"""The page that a running stack serves."""
