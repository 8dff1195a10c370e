"""`rate improve`: a policy and its attempts, to a policy with an action residual."""
