"""The live page, and replay in the same view."""
