"""The losses and the four training stages of RATE."""
