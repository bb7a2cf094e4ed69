"""Opening and closing the mouth: the one motion that tears the picture, or slides one piece of it over another."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from facialgan.warping.anatomy import SIDE, Curve, Lips
from facialgan.warping.field import Field, carried, ease

AJAR = 0.07  # widths; a narrower opening shows too little of the teeth to build on
SMILE_GAP, OPEN_GAP = 0.19, 0.3  # widths of the neutral mouth, at a smile of 1 and an opening of 1
RISING = 0.6  # the upper lip's share of a smile's gap
PARTED = 0.95  # of the mouth's width; at its corners the lips stay together
JAWS_APART = 0.45  # the dark share of a mouth that is opened by the jaw
TEETH = 0.2  # widths; so much of an opening the teeth can fill
TEETH_FROM = 0.3  # a slighter smile keeps the lips together
UPPER_LIP, LOWER_LIP, CHIN, NECK = 24, 30, 50, 45  # pixels over which the lips' motion passes to the nose and the jaw


@dataclass(frozen=True)
class Opening:
    """A mouth after its lips have moved."""

    lips: Lips
    new_from: Curve  # from here down to the lower lip, the photo has no pixels
    change: float  # the most by which the gap has changed, in pixels
    dark: float  # the share of it that lies between the rows of teeth

    def after(self, field: Field) -> "Opening":
        edges = np.concatenate([self.lips.upper, self.lips.lower, self.new_from])
        points = carried(np.column_stack([np.tile(self.lips.columns, 3), edges]), field).reshape(3, -1, 2)
        columns = np.linspace(points[:, 0, 0].mean(), points[:, -1, 0].mean(), len(self.new_from))
        upper, lower, new_from = (np.interp(columns, np.maximum.accumulate(x), y) for x, y in points.swapaxes(1, 2))
        return replace(self, lips=Lips(columns, upper, np.maximum(lower, upper)), new_from=new_from)


@dataclass(frozen=True)
class Parting:
    lips: Lips
    up: Curve  # how far the upper lip rises
    down: Curve  # how far the lower lip drops
    jaw: float  # how far the chin does
    dark: float = 0.0  # as for `Opening`

    @classmethod
    def of_sliders(cls, lips: Lips, smile: float, opening: float) -> "Parting":
        """A smile bares the teeth, unless they show already. Below zero, either slider closes that share of the gap."""
        gap, arch = lips.lower - lips.upper, np.maximum(1 - (lips.along / PARTED) ** 2, 0)
        wanted = SMILE_GAP * lips.width * max(smile - TEETH_FROM, 0) / (1 - TEETH_FROM)
        bared = max(wanted - (lips.gap if lips.gap < AJAR * lips.width else 1.6 * lips.gap), 0)
        dropped = OPEN_GAP * lips.width * max(opening, 0)
        closed = 1 - (1 + min(smile, 0)) * (1 + min(opening, 0))
        up = RISING * bared * arch**0.85 + 0.22 * dropped * arch - 0.4 * closed * gap
        down = (1 - RISING) * bared * arch**1.1 + 0.78 * dropped * arch - 0.6 * closed * gap
        # Where closed lips press on each other their line is wavy. Parted, each takes a plain curve.
        middle = (lips.upper + lips.lower) / 2
        waves = (middle - np.polyval(np.polyfit(lips.along, middle, 2), lips.along)) * ease((up + down) / 8)
        jaw = (1 - RISING) * bared + 0.7 * dropped - 0.3 * closed * lips.gap
        return cls(lips, up + 0.7 * waves, down - waves, jaw, JAWS_APART * dropped / max(dropped + lips.gap + bared, 1))

    @classmethod
    def towards(cls, lips: Lips, wanted: Lips) -> "Parting":
        """To the gap of other lips, wherever they are and whatever their width."""
        gap = np.interp(lips.along, wanted.along, wanted.lower - wanted.upper)
        change = gap - (lips.lower - lips.upper)
        dark = max(1 - TEETH * wanted.width / max(wanted.gap, 1), 0)
        return cls(lips, 0.3 * change, 0.7 * change, 0.4 * float(change[len(change) // 2]), dark)

    @property
    def opening(self) -> Opening:
        lips = Lips(self.lips.columns, self.lips.upper - self.up, self.lips.lower + self.down)
        new_from = np.minimum(self.lips.lower - self.up, lips.lower)
        if self.lips.gap < AJAR * self.lips.width:
            new_from = lips.upper
        elif self.dark:  # the lower teeth go with the jaw, so only the upper ones can be kept
            new_from = np.minimum(new_from, lips.upper + 0.7 * TEETH * lips.width * (1 - lips.along**2))
        return Opening(lips, new_from, float(np.abs(self.up + self.down).max()), self.dark)

    @property
    def field(self) -> Field:
        columns, y = np.arange(SIDE), np.arange(SIDE, dtype=np.float32)[:, None]
        up, down = (np.interp(columns, self.lips.columns, curve, 0, 0) for curve in (self.up, self.down))
        upper, lower = (np.interp(columns, self.lips.columns, edge) for edge in (self.lips.upper, self.lips.lower))
        above, below = upper - up - y, y - lower - down
        half = self.lips.width / 2
        breadth = ease((2.8 - np.abs(columns - self.lips.columns[0] - half) / half) / 2)
        # Away from the lips the skin moves as a sheet, and no longer shows where their corners are.
        sheet = ease(above / 8)
        raised = (up + sheet * (ndimage.gaussian_filter1d(up, 5) - up)) * np.clip(1 - above / UPPER_LIP, 0, 1)
        lip = down + ease(below / 10) * (ndimage.gaussian_filter1d(down, 5) - down)
        dropped = lip + ease(below / LOWER_LIP) * (self.jaw * breadth - lip)
        dropped *= ease(1 - (below - CHIN) / NECK)
        torn = np.clip(1 + below / np.maximum(up + down, 1), 0, 1)
        shifts = (raised - torn * (raised + dropped)).astype(np.float32)
        return np.dstack([np.zeros_like(shifts), shifts])
