"""The operator's devices. They only make commands; the arm node's guards decide what the arm does."""
