"""The embedded servers, and calls to any server."""
