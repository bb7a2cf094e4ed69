"""Settings, local services, Ray, and MLflow tracking and registry."""
