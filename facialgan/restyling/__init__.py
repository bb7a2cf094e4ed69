"""A restyle as a collage of real pixels, which a generator then finishes. It needs no torch."""
