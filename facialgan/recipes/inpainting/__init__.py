"""The networks of release 0.2, whose models still open and edit."""
