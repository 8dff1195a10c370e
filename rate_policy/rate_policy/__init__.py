"""The RATE networks, the saved policy, the controller, and the policy and monitor nodes."""

from rate_policy.controller import Controller

__all__ = ["Controller"]
