"""The browser editor: a FastAPI app on loopback, and its page."""
