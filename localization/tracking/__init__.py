"""Multi-target tracking: one grid Bayes filter per person, with fixed-lag smoothing."""
