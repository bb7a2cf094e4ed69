"""FacialGAN: restyle a face from a reference photo, and reshape its eyes, nose and mouth from a mask."""
