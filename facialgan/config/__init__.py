"""Config says what is computed."""
