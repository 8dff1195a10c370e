"""`rate replay`: a bag, an episode or a trial on a time line."""
