"""The plan as a discrete state space, and the motion model on it."""
