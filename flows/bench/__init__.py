"""Benchmarks, and the rehearsal of a cluster."""
