"""What runs a policy's networks, and how the fastest faithful one is chosen."""
