"""Running on several machines: the image, its manifests, and a rehearsal."""
