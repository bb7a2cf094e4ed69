"""One reader for each way in which faces lie on disk, and for their tables."""
