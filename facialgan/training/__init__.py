"""Training: one step per kind of network, and the loop that they share."""
