"""Training: one step per kind of network, and the loop that they share."""

CHECKPOINT = "checkpoint.safetensors"  # the last training state, beside the bundle of a model that we trained
SUMMARY = "training.json"  # and its steps and curves
