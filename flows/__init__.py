"""The stages, the Prefect flow that chains them, and the command line."""
