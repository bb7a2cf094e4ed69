"""The colour of hair. A *dye* is (BANDS, 3): its colours, from its shadows to its highlights."""

import numpy as np

from facialgan.data.snapshots import LUMA
from facialgan.restyling.collage import MIDDLE, Collage
from facialgan.restyling.matting import matte
from facialgan.restyling.planes import mixed, times
from facialgan.restyling.tones import FLOOR
from facialgan.warping.field import ease

BANDS = 9
LEAST = 600  # square units. Less is the shine on a bald head, which passes for hair
CROWN = 65  # its lower edge in the crop. Lower hair is in shadow, or bleached
STEEPEST = 3.0  # of a tone curve; a steeper one shows the grain and the blocks of a JPEG


def dye_of(person: Collage) -> np.ndarray | None:
    """None for someone who shows too little hair."""
    frame = person.frame
    hair, least = (frame.distance_to(~person.shape("hair")) > 2) & person.seen, max(LEAST * frame.unit**2, 4 * BANDS)
    if hair.sum() < least:
        return None
    crown = hair & (frame.y < CROWN) & (np.abs(frame.x - MIDDLE) < 70)
    pixels = person.picture[crown if crown.sum() > least else hair]
    return np.array([band.mean(0) for band in np.array_split(pixels[np.argsort(pixels @ LUMA)], BANDS)])


def dyed(person: Collage, dye: np.ndarray, share: float) -> Collage:
    """The hair takes the dye's brightness and contrast, and at each brightness its hue."""
    if (own := dye_of(person)) is None:
        return person
    opacity, front, behind = vars(matte(person, person.shape("hair"))).values()
    hair = front + times(person.picture - mixed(behind, front, opacity), opacity)
    colours, slopes = _curve(own @ LUMA, dye)
    levels = np.rint(255 * (hair @ LUMA).clip(0, 1)).astype(np.uint8)
    change = colours[levels] - hair
    # At an edge, the finest detail is the contrast with what is behind.
    before, after = (front - behind) @ LUMA, (front + change - behind) @ LUMA
    at_edge = np.clip(after * before / (before**2 + 1e-3), 0, 1.5)
    gain = 1 + share * ease(4 * opacity) * (mixed(at_edge, slopes[levels], person.frame.blurred(opacity, 1) ** 4) - 1)
    return person.toned(person.picture + times(change, share * opacity), gain)


def _curve(before: np.ndarray, dye: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of 256 levels of brightness, its new colour and the slope of the curve."""
    after, levels = dye @ LUMA, np.linspace(0, 1, 256)
    middle, spread = after.mean(), before.std() + 1e-4
    least = 0.8 * np.sqrt(
        (middle + FLOOR) / (before.mean() + FLOOR)
    )  # a dye as flat as a seed's leaves the hair contrast
    slope = min(max(after.std() / spread, least), STEEPEST)
    change = slope * (levels - before.mean())
    room = np.where(change > 0, min(1.02 - middle, 6 * slope * spread), middle) + 1e-4
    light = middle + room * np.tanh(change / room)
    light *= middle / (np.interp(before, levels, light).mean() + 1e-4)
    hues = (dye - after[:, None]) / (after[:, None] + FLOOR)
    hue = np.column_stack([np.interp(light, after + 1e-5 * np.arange(BANDS), column) for column in hues.T])
    colours = light[:, None] + hue * (light[:, None] + FLOOR)
    return colours.astype(np.float32), np.gradient(light, levels).astype(np.float32)
