"""One file per metric. docs/evaluation.md defines them."""
