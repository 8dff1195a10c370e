"""`rate doctor`: what is wrong with this machine, rig or graph, and the cure."""
