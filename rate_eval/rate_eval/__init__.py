"""Simulated rollouts, SR and CSSR, and report pages."""
