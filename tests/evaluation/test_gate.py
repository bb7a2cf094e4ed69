import math
from types import SimpleNamespace

import pytest

from evaluation.gate import decide
from facialgan.config.promotion import REGIONAL, PromotionConfig
from facialgan.labels import FIVE

GOOD = {
    **{
        f"{name}_{guide}": value
        for name, value in (("kid", 0.05), ("lpips_vgg", 0.3))
        for guide in ("latent", "reference")
    },
    **{f"{name}_iou_{part}": value for name, value in (("edit", 0.7), ("real", 0.8)) for part in FIVE.features},
    "domain_accuracy": 0.97,
    "real_domain_accuracy": 0.95,
    "identity_accuracy": 0.8,
}
PHOTO = {  # what a good model scores, and one that repaints the whole crop
    "restyle_worst_identity": (0.9, 0.5),
    "restyle_worst_skin_shift": (0.2, 21.0),
    "restyle_face_detail": (1.0, 0.4),
    "restyle_hair_detail": (0.9, 0.3),
    "restyle_backdrop_spoiled": (0.005, 0.9),
    "restyle_hair_colour_followed": (0.8, 0.3),
    "restyle_hair_shape_followed": (0.4, 0.05),
}
KEPT, REPAINTED = ({name: pair[n] for name, pair in PHOTO.items()} for n in range(2))
WORSE = {"kid_latent": 0.07, "kid_reference": 0.07}
BETTER = {"kid_latent": 0.03, "kid_reference": 0.03}


def scores(protocol="p", parts=tuple(FIVE.features), networks=("fid",), hair=True, **changes):
    metrics = {name: value for name, value in (GOOD | changes).items() if value is not None}
    return SimpleNamespace(
        metrics=metrics,
        errors={"kid_latent": 0.002, "kid_reference": 0.002},
        not_measured={},
        protocol={"id": protocol, "parts": parts, "networks": networks, "lpips_net": "vgg", "hair": hair},
    )


def verdict(challenger, champion, rules=PromotionConfig(), **regressions):  # noqa: B008
    decision = decide(challenger, champion, rules, regressions)
    return decision.promote, " ".join(decision.reasons)


def test_a_first_model_needs_only_the_floors():
    assert verdict(scores(), None)[0]
    assert verdict(scores(domain_accuracy=0.5), None) == (False, "domain_accuracy is 0.500, under the floor of 0.800.")


def test_realism_must_improve_by_more_than_the_noise():
    assert verdict(scores(**BETTER), scores())[0]
    promoted, reasons = verdict(scores(kid_latent=0.046, kid_reference=0.046), scores())
    assert not promoted
    assert "0.00566" in reasons


@pytest.mark.parametrize("name", ["identity_accuracy", "domain_accuracy", "edit_iou_nose"])
def test_realism_does_not_buy_a_material_loss_elsewhere(name):
    assert verdict(scores(**BETTER, **{name: GOOD[name] * 0.97}), scores())[0]
    promoted, reasons = verdict(scores(**BETTER, **{name: GOOD[name] * 0.9}), scores())
    assert not promoted
    assert name in reasons


@pytest.mark.parametrize("value", [None, math.nan, math.inf, -math.inf])
@pytest.mark.parametrize("name", GOOD)
def test_a_missing_or_infinite_metric_fails(name, value):
    promoted, reasons = verdict(scores(**{name: value}), None)
    assert not promoted
    assert name in reasons


def test_scores_under_different_protocols_are_not_compared():
    assert not verdict(scores("q", **BETTER), scores())[0]


def test_a_part_that_the_data_lacks_is_not_asked_for():
    without = {"parts": ("eyes", "mouth"), "edit_iou_nose": None, "real_iou_nose": None}
    assert verdict(scores(**without, **BETTER), scores(**without))[0]


def test_dinov2_decides_where_it_was_measured():
    def both(inception, dinov2):
        kids = {
            f"{kid}_{guide}": x
            for kid, x in (("kid", inception), ("kid_dinov2", dinov2))
            for guide in ("latent", "reference")
        }
        report = scores(networks=("fid", "fid_dinov2"), **kids)
        report.errors = dict.fromkeys(kids, 0.002)
        return report

    assert verdict(both(0.09, 0.03), both(0.05, 0.05))[0]
    assert not verdict(both(0.01, 0.06), both(0.05, 0.05))[0]


@pytest.mark.parametrize("blind", [{"real_iou_nose": 0.0, "edit_iou_nose": 0.0}, {"real_domain_accuracy": 0.55}])
def test_a_weak_judge_fails_the_gate(blind):
    promoted, reasons = verdict(scores(**blind), None)
    assert not promoted
    assert "too weak" in reasons


def test_diversity_is_only_a_floor():
    assert verdict(scores(**BETTER, lpips_vgg_latent=0.15), scores())[0]
    assert not verdict(scores(**BETTER, lpips_vgg_latent=0.01), scores())[0]


def test_one_face_in_twelve_is_noise():
    challenger = scores(**BETTER, domain_accuracy=11 / 12)
    assert not verdict(challenger, scores(domain_accuracy=1.0))[0]
    challenger.errors["domain_accuracy"] = 1 / 12
    assert verdict(challenger, scores(domain_accuracy=1.0))[0]


def test_a_model_that_cannot_reshape_a_part_is_refused():
    assert verdict(scores(reshape_followed_nose=0.9), None)[0]
    refusal = "reshape_followed_nose is 0.000, under the floor of 0.300."
    assert verdict(scores(reshape_followed_nose=0.0), None) == (False, refusal)


@pytest.mark.parametrize("name", PHOTO)
def test_each_photo_measure_is_a_floor(name):
    assert verdict(scores(**KEPT), None, REGIONAL)[0]
    for value in (REPAINTED[name], None):
        promoted, reasons = verdict(scores(**KEPT | {name: value}), None, REGIONAL)
        assert not promoted
        assert name in reasons


def test_no_hair_is_asked_of_data_whose_masks_lack_it():
    bald = {name: value for name, value in KEPT.items() if "hair" not in name and "backdrop" not in name}
    assert verdict(scores(hair=False, **bald), None, REGIONAL)[0]


def test_a_photo_measure_can_win_or_lose_a_promotion_but_not_by_noise():
    champion, shaped = scores(**KEPT), KEPT | {"restyle_hair_shape_followed": 0.6}
    assert verdict(scores(**shaped), champion, REGIONAL)[0]
    assert not verdict(scores(**shaped, **WORSE), champion, REGIONAL)[0]
    assert verdict(scores(**KEPT | {"restyle_worst_skin_shift": 0.9}, **BETTER), champion, REGIONAL)[0]
    assert not verdict(scores(**KEPT | {"restyle_worst_skin_shift": 2.5}, **BETTER), champion, REGIONAL)[0]
    champion.errors["restyle_hair_shape_followed"] = 0.15
    assert not verdict(scores(**shaped), champion, REGIONAL)[0]


def test_a_champion_that_misses_the_floors_gives_way_unless_it_looks_more_real():
    old, lesser = scores(**REPAINTED), {"domain_accuracy": 0.85}
    assert verdict(scores(**KEPT, **lesser), old, REGIONAL)[0]
    assert not verdict(scores(**KEPT, **lesser), old)[0]  # where it misses none, the loss counts
    assert not verdict(scores(**KEPT, **WORSE), old, REGIONAL)[0]


@pytest.mark.parametrize("forgotten", [WORSE, {"identity_accuracy": 0.6}, {"kid_latent": None}])
def test_a_gain_on_new_faces_does_not_buy_forgetting_the_old(forgotten):
    assert verdict(scores(**BETTER), scores(), celebrities=(scores(kid_latent=0.06), scores()))[0]
    promoted, reasons = verdict(scores(**BETTER), scores(), celebrities=(scores(**forgotten), scores()))
    assert not promoted
    assert reasons.startswith("It forgets celebrities")
