"""The training stages, in the order static, probe, act, risk, adapter."""
