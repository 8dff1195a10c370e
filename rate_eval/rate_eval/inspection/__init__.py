"""The page that `rate inspect` writes."""
