"""The classes of a mask. A label map is an (H, W) uint8 array of these values."""

BACKGROUND, EYES, MOUTH, NOSE, SKIN = range(5)

# The parts that can be reshaped, in the order of every per-part axis. Eyes include the brows; the mouth, both lips.
PARTS = {"eyes": EYES, "mouth": MOUTH, "nose": NOSE}

PALETTE = ((0, 0, 0), (66, 135, 245), (230, 57, 70), (46, 196, 134), (240, 200, 160))
