"""From faces as they lie on disk to WebDataset shards."""
