"""Changes of shape as displacement fields, which move a photo's own pixels at any resolution."""
