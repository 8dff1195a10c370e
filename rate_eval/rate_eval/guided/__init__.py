"""`rate trial`: a blind evaluation on the running stack."""
