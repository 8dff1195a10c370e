"""The losses and the training stages of RATE."""

import os

# Torch then puts large tensors on huge pages, which halves the system's share of a CPU's time at the paper's size.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
