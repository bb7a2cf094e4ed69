"""Editing a photo: detect, align, segment, generate, and blend back. `facialgan.FaceEditor` does all of it."""
