"""A cluster on one machine: `python -m flows.bench.rehearsal`."""
