"""Which split each face goes to.

A face's place follows from a hash of its person's name or, without one, of its pixels. Nothing else in the set has a
say, so a person and exact duplicates stay together, and adding photos moves no old one. Where the source has a split,
a fault in it is mended for the person or the domain that has it, and for no other.
"""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

from data_prep.sources.plan import Plan, Remark
from data_prep.spool import Sample
from facialgan.data.manifest import SPLITS
from facialgan.errors import InputError

VAL_SHARE = 1 / 8
SELECT_SHARE = 1 / 16  # of the whole, taken from the training share
LISTED = 10


def assign_splits(samples: list[Sample], plan: Plan) -> list[Sample]:
    """Set each sample's split, in place of the one that the source gave. Returns those that are kept."""
    if any(sample.split for sample in samples):
        plan.notes.append("The split is the source's own.")
        _unite_people(samples, plan)
        dealt = _unserved(samples, plan)
    else:
        plan.notes.append("The split is by a hash of each person or picture.")
        dealt = set(map(_group, samples))
    for sample in samples:
        if sample.split in ("", "train"):
            draw = _draw(sample)
            in_val = draw < VAL_SHARE and _group(sample) in dealt
            sample.split = "val" if in_val else "select" if draw >= 1 - SELECT_SHARE else "train"
    samples = _without_leaks(samples, plan)
    for split in ("val", "train"):
        for domain in sorted(plan.domains):
            _fill(samples, split, domain, plan)
    return samples


def _group(sample: Sample) -> bytes:
    return sample.identity.encode(errors="surrogateescape") or sample.origin


def _draw(sample: Sample) -> float:
    return int.from_bytes(hashlib.sha256(_group(sample)).digest()[:6]) / 2**48


def _unite_people(samples: Sequence[Sample], plan: Plan) -> None:
    """A person goes to that of their splits which is nearest to training, since a model may have seen them there."""
    people = defaultdict(set)
    for sample in samples:
        sample.split = sample.split or "train"
        people[sample.identity].add(sample.split)
    parted = {person: min(splits, key=SPLITS.index) for person, splits in people.items() if person and len(splits) > 1}
    for sample in samples:
        sample.split = parted.get(sample.identity, sample.split)
    if parted:
        moves = ", ".join(f"{person} to {split}" for person, split in sorted(parted.items())[:LISTED])
        plan.notes.append(f"The source puts {len(parted):,} people in several splits. Each goes whole to one: {moves}.")


def _unserved(samples: Sequence[Sample], plan: Plan) -> set[bytes]:
    """The people and pictures of the domains that the source leaves out of `train` or `val`. The hash deals those."""
    dealt: set[bytes] = set()
    for split in ("train", "val"):
        lacking = plan.domains - {sample.domain for sample in samples if sample.split == split}
        groups = {_group(sample) for sample in samples if sample.domain in lacking}
        for domain in sorted(lacking):
            plan.notes.append(f"Its {split} split has no face of domain {domain}, so a hash chooses them.")
        for sample in samples:
            if split == "train" and _group(sample) in groups:
                sample.split = "train"
        dealt |= groups
    return dealt


def _without_leaks(samples: Sequence[Sample], plan: Plan) -> list[Sample]:
    """Where the source's split or two names part exact duplicates, only the copies nearest to training stay."""
    first: dict[bytes, Sample] = {}
    for sample in sorted(samples, key=lambda sample: SPLITS.index(sample.split)):
        first.setdefault(sample.origin, sample)
    kept = []
    for sample in samples:
        twin = first[sample.origin]
        if twin.split != sample.split:
            plan.skipped.append(Remark(sample.name, f"it is a copy of {twin.name}, which is in the {twin.split} split"))
            continue
        if twin is not sample:
            sample.doubts += (f"it is a copy of {twin.name}",)
        kept.append(sample)
    return kept


def _fill(samples: Sequence[Sample], split: str, domain: str, plan: Plan) -> None:
    """In a tiny set the hash may leave a domain out of `val` or `train`. Then the nearest person or picture moves."""
    if any(sample.split == split and sample.domain == domain for sample in samples):
        return
    groups = defaultdict(list)
    for sample in samples:
        groups[_group(sample)].append(sample)
    candidates = [sample for sample in samples if sample.domain == domain]
    for candidate in sorted(candidates, key=_draw, reverse=split == "train"):
        group = groups[_group(candidate)]
        origins = {sample.origin for sample in group}
        others = [sample for sample in samples if sample not in group]
        left = {sample.domain for sample in others if sample.split == candidate.split}
        needed = candidate.split in ("train", "val") and not {sample.domain for sample in group} <= left
        if not (needed and candidate.split == "val") and not any(sample.origin in origins for sample in others):
            for sample in group:
                sample.split = split
            plan.notes.append(
                f"The set is so small that {candidate.name} was moved to {split}, to give it a face of domain {domain}."
                " It may move back when photos are added."
            )
            return
    raise InputError(f"Domain {domain} needs at least two different people or pictures: one to train on, one to test.")
