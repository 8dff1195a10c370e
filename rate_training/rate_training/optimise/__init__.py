"""`rate optimize`: the fastest runtime that agrees with full precision."""
