"""Reading shards, and drawing training batches from them."""
