"""The tasks: each has its props, its judge and its expert."""
