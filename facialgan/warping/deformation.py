"""From a painted mask and sliders to one displacement field."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from facialgan.labels import MOUTH
from facialgan.warping import motions, outlines
from facialgan.warping.anatomy import SIDE, Anatomy, Lips
from facialgan.warping.field import Field, flowed, moved, moved_labels, then
from facialgan.warping.parting import Opening, Parting
from facialgan.warping.reshape import Reshape

BROAD_SMILE = 0.16  # a `Lips.bend`; a face that smiles so already has little smile left to give


@dataclass(frozen=True, eq=False)
class Deformation:
    """A face, and how it has moved so far. Each method adds a motion."""

    source: Anatomy
    field: Field | None = None
    opening: Opening | None = None
    expression: float = 0.0  # 0 to 1: how much of the motion is of the kind that creases the cheeks
    smile: float = 0.0  # 0 to 1: how much of a smile has been added

    @cached_property
    def result(self) -> Anatomy:
        if self.field is None:
            return self.source
        labels = moved_labels(self.source.labels, self.field)
        if self.opening:
            lips, rows = self.opening.lips, np.arange(SIDE)[:, None]
            upper, lower = (np.interp(np.arange(SIDE), lips.columns, edge, 0, 0) for edge in (lips.upper, lips.lower))
            labels[labels == MOUTH] = self.source.scheme.numbers["lips"]
            labels[(rows > upper) & (rows < lower)] = MOUTH
        return replace(self.source, crop=moved(self.source.crop, self.field), labels=labels)

    def following(self, target: Anatomy, parts_lips: bool) -> "Deformation":
        """To the shapes of a painted mask. Unless it `parts_lips`, an opening is stretched like any other shape."""
        done, lips, wanted = self, self.source.lips, target.lips
        repainted = (self.source.shape("mouth") != target.shape("mouth")).any()
        if parts_lips and repainted and lips and wanted and abs(wanted.gap - lips.gap) > 1:
            done = self._parted(Parting.towards(lips, wanted))
        return done._then(outlines.following(done.result, target))

    def slid(self, sliders: Reshape, parts_lips: bool) -> "Deformation":
        done, face, smile = self, self.result, sliders.smile
        if lips := self.opening.lips if self.opening else face.lips:
            if parts_lips:
                done = self._parted(Parting.of_sliders(lips, smile, sliders.open_mouth))
            smile *= 1 - 0.6 * float(np.clip(lips.bend / BROAD_SMILE, 0, 1)) * (smile > 0)
            done = replace(done, expression=min(done.expression + 3 * abs(smile), 1), smile=max(smile, 0))
        if not (velocities := _velocities(done.result, done.opening.lips if done.opening else lips, sliders, smile)):
            return done
        return done._then(flowed(np.sum(velocities, 0) * face.freedom[..., None]))

    def _parted(self, parting: Parting) -> "Deformation":
        if not (opening := parting.opening).change or self.source.lips_are_held:
            return self
        if self.opening:  # what is new stays new
            new_from = np.minimum(opening.new_from, self.opening.new_from - parting.up)
            opening = replace(opening, new_from=new_from, change=opening.change + self.opening.change)
        done = replace(self, opening=None)._then(parting.field)
        return replace(done, opening=opening, expression=min(opening.change / 4, 1))

    def _then(self, step: Field) -> "Deformation":
        if not step.any():
            return self
        total = step if self.field is None else then(self.field, step)
        total = cv2.multiply(total, cv2.merge([np.minimum(4 * self.source.freedom, 1)] * 2)).astype(np.float32)
        return replace(self, field=total, opening=self.opening and self.opening.after(step))


def _velocities(face: Anatomy, lips: Lips | None, sliders: Reshape, smile: float) -> list[Field]:
    velocities = []
    for part in sliders.parts:
        scale, shift = sliders.of(part)
        shift *= SIDE
        if part == "lips":  # they can only widen or move with the mouth
            if lips and face.pieces["mouth"] and scale[1] != 1:
                velocities.append(motions.of_lips(face, lips, scale[1]))
            part, scale = "mouth", np.array([scale[0], 1.0])
        if (scale == 1).all() and not shift.any():
            continue
        if part == "jaw":
            velocities.append(motions.of_jaw(face, scale, shift))
        else:
            velocities += [motions.of_piece(face, part, piece, scale, shift) for piece in face.pieces[part]]
    if smile and lips and face.pieces["mouth"]:
        velocities.append(motions.of_smile(face, lips, smile))
    return velocities
