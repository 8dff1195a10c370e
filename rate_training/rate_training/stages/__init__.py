"""The training stages, in the order static, act, probe, risk, adapter."""
