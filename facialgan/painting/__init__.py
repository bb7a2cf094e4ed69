"""What a warp cannot supply: teeth, the folds of a smile, and skin where glasses were."""
