"""The photo's colours mend the labels that a parser gets wrong."""

import numpy as np
import pytest

from facialgan.restyling.collage import REGIONS, Collage, Frame
from facialgan.restyling.dyeing import dye_of
from facialgan.restyling.tidying import tidied

FRAME = Frame(256, bottom=96)
BLOCKS = {
    "background": (np.s_[:, :], (200, 205, 205)),
    "clothes": (np.s_[270:, 20:236], (250, 250, 250)),
    "neck": (np.s_[220:330, 90:166], (200, 150, 125)),
    "hair": (np.s_[20:130, 60:196], (40, 30, 25)),
    "skin": (np.s_[70:232, 72:184], (210, 160, 135)),
}


@pytest.mark.parametrize(
    ("place", "mistaken_for"),
    [
        (np.s_[290:330, 90:120], "clothes"),
        (np.s_[290:330, 90:166], "background"),
        (np.s_[235:258, 170:190], "clothes"),
        (np.s_[70:80, 100:150], "hair"),
        (np.s_[274:326, 89:91], "background"),
    ],
    ids=["chest as clothes", "chest as backdrop", "wall as a collar", "forehead as hair", "a seam"],
)
def test_a_patch_of_plainly_another_colour_gets_its_own_label(place, mistaken_for):
    pixels, truth = np.zeros((*FRAME.shape, 3), np.uint8), np.zeros(FRAME.shape, np.uint8)
    for name, (block, colour) in BLOCKS.items():
        pixels[block], truth[block] = colour, REGIONS[name]
    given = truth.copy()
    given[place] = REGIONS[mistaken_for]
    found = tidied(Collage.of(pixels, given, FRAME), np.zeros(FRAME.shape, bool)).regions
    assert (found[place] == truth[place]).mean() > 0.9
    assert (found == truth).mean() > 0.995


@pytest.mark.parametrize(("width", "has_a_colour"), [(24, False), (100, True)])
def test_the_shine_on_a_bald_head_is_no_hair_colour(width, has_a_colour):
    regions = np.full((256, 256), REGIONS["skin"], np.uint8)
    regions[30:50, 80 : 80 + width] = REGIONS["hair"]
    assert (dye_of(Collage.of(np.full((256, 256, 3), 230, np.uint8), regions)) is not None) == has_a_colour
