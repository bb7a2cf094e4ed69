"""Metrics, their judges, the report and the promotion rule."""
