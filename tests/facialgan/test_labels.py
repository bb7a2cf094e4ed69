import json
from dataclasses import asdict, replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from facialgan import FaceEditor, masks
from facialgan.bundle import Bundle
from facialgan.labels import CELEBAMASK, FIVE, MOUTH, SKIN, Part, Scheme
from facialgan.networks.segmenter import Segmenter
from facialgan.tensors import photos
from facialgan.training import gan
from facialgan.training.batches import make_batch
from flows.bench.train import noise_pairing
from tests.tiny import CPU, tiny_config

classes = arrays(np.uint8, (6, 6), elements=st.integers(0, 18))


def test_the_nineteen_classes_merge_into_the_papers_five():
    assert CELEBAMASK.merged.group(np.arange(19)).tolist() == [0, 4, 3, 4, 1, 1, 1, 1, 0, 0, 2, 2, 2, 0, 0, 0, 0, 0, 0]


@given(classes)
def test_merging_before_or_after_grouping_is_the_same(values):
    assert np.array_equal(CELEBAMASK.merge(CELEBAMASK.group(values)), CELEBAMASK.merged.group(values))


@given(classes, arrays(bool, (6, 6)))
def test_a_part_grows_over_lower_layers_alone_and_leaves_its_fill(values, shape):
    labels, hair = CELEBAMASK.group(values), CELEBAMASK.numbers["hair"]
    result = masks.redraw(labels, MOUTH, shape, CELEBAMASK)
    assert np.array_equal(result == hair, labels == hair)
    assert (result[shape & (labels == SKIN)] == MOUTH).all()
    assert (result[~shape & (labels == MOUTH)] == SKIN).all()


def test_a_merged_part_is_lacking_only_if_all_of_it_is():
    scheme = CELEBAMASK.seen_in([0, 1, 6, 11])  # skin, a brow and a lip
    assert (list(scheme.editable), list(scheme.merged.editable)) == (["brows", "lips"], ["eyes", "mouth"])
    assert Scheme.read(json.loads(json.dumps(asdict(scheme)))) == scheme


@pytest.mark.parametrize("preset", ["small", "paper"])
def test_a_scheme_with_another_part_trains_and_edits(preset, tmp_path):
    scheme = Scheme((*FIVE.classes, "mole"), (*FIVE.parts, Part("mole", ("mole",), 4, "skin")))
    config, pairing = tiny_config(preset), replace(noise_pairing(4, 32), scheme=scheme)
    pairing.source.labels[:, 20:23, 8:11] = 5
    state = gan.GanState(config, "ab", Segmenter(32, 2, 2, scheme), CPU)
    terms = gan.step(state, make_batch(pairing, config, 0, 0, CPU.device), 0, 0.0)
    assert torch.stack(list(terms.values())).isfinite().all()

    state.average.save(tmp_path)
    assert Bundle.load(tmp_path).scheme == scheme
    (photo, *_), mask = photos(pairing.source.image), Image.fromarray(pairing.source.labels[0].numpy())
    edited = FaceEditor.load(tmp_path).edit(photo, aligned=True, source_mask=mask, scale={"mole": 1.6}).image
    changed = (np.asarray(edited) != np.asarray(photo)).any(2)
    assert changed[19:24, 7:12].any() and not changed[:10].any()
