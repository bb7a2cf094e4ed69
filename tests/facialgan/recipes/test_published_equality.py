"""The `paper` preset against the plain implementation of the published method: fp32, full size, the same weights."""

import pytest
import torch
from torch.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook

from facialgan.config.presets import preset_config
from facialgan.device import Compute
from facialgan.networks.segmenter import Segmenter
from facialgan.recipes.published.batch import WINDOWS, Batch, Guide
from facialgan.training import gan
from tests.reference import baseline

PAPER = preset_config("paper")


def as_our_segmenter(weights):
    """Ours keeps running statistics, and puts the face last where the published one has an unused first output."""
    segmenter, rng = Segmenter(256, 32, 2), torch.Generator().manual_seed(1)
    blocks = {f"encoder{n}.enc{n}": f"down.{n - 1}" for n in range(1, 5)} | {"bottleneck.bottleneck": "down.4"}
    blocks |= {f"decoder{n}.dec{n}": f"up.{4 - n}" for n in range(1, 5)}
    layers = {f"upconv{n}": f"upsample.{4 - n}" for n in range(1, 5)}
    for theirs, ours in blocks.items():
        for k in (1, 2):
            layers |= {f"{theirs}conv{k}": f"{ours}.{3 * k - 3}", f"{theirs}norm{k}": f"{ours}.{3 * k - 2}"}
            shape = weights[f"{theirs}norm{k}.bias"].shape
            weights[f"{theirs}norm{k}.running_mean"] = 0.1 * torch.randn(shape, generator=rng)
            weights[f"{theirs}norm{k}.running_var"] = 1 + torch.rand(shape, generator=rng)
    state = segmenter.state_dict()
    for key, value in weights.items():
        layer, _, kind = key.rpartition(".")
        if layer == "conv":
            state[f"to_masks.{kind}"] = value.roll(-1, 0)
        else:
            state[f"{layers[layer]}.{kind}"] = value
    segmenter.load_state_dict(state)
    return segmenter


def our_state(nets, precision="fp32"):
    state = gan.GanState(
        PAPER, ("female", "male"), as_our_segmenter(nets["segmentator"]), Compute.choose(precision, "cpu")
    )
    for name, network in state.networks.items():
        used = {key: value for key, value in nets[name].items() if not ("decode" in key and "conv1x1" in key)}
        network.load_state_dict(used)
        if name in gan.AVERAGED:
            state.average.get_submodule(name).load_state_dict(used)
    return state


def our_batch(batch, window=0):
    count, part = len(batch["image"]), batch["part"]
    windows = torch.zeros(count, 3, 4, dtype=torch.long)
    windows[:, part] = torch.tensor(WINDOWS[part + 1][window])
    return Batch(
        image=batch["image"],
        domain=batch["domain"],
        target_domain=batch["target_domain"],
        reference=Guide(*batch["reference"], windows),
        latent=Guide(*batch["latent"], windows),
        source=batch["source"],
        target=batch["target"],
        edited=(torch.arange(3) == part).expand(count, 3),
    )


def relative_error(ours, theirs):
    return ((ours - theirs).norm() / theirs.norm()).item()


@pytest.fixture(scope="module")
def both():
    nets = baseline.random_weights()
    return our_state(nets), nets


@pytest.fixture(scope="module")
def iteration():
    """One whole iteration of each on one batch: the loss terms and gradients of all four updates, and the states."""
    nets, batch = baseline.random_weights(), baseline.random_batch(2, seed=3)
    batch["domain"], batch["target_domain"] = torch.tensor([0, 1]), torch.tensor([1, 0])
    state, iterate = our_state(nets), baseline.trainer(nets)
    names = {id(t): (name, key) for name in state.networks for key, t in nets[name].items()}
    names |= {id(t): (name, key) for name, net in state.networks.items() for key, t in net.named_parameters()}
    ours, theirs = [], []

    def recorder(updates):
        def record(optimiser, *_):
            stepped = [t for t in optimiser.param_groups[0]["params"] if t.grad is not None]
            updates.append({names[id(t)]: t.grad.clone() for t in stepped})

        return register_optimizer_step_pre_hook(record)

    def remember(*_):
        stepped_to.append({(name, key): nets[name][key].detach().clone() for name, key in theirs[-1]})

    def follow(*_):
        """Adam's first step is the sign of the gradient, which magnifies rounding: so go on from their weights."""
        misses = []
        for (name, key), value in stepped_to[len(ours) - 1].items():
            parameter = state.networks[name].get_parameter(key).data
            misses.append(((parameter - value) / (value - before[name, key])).abs().flatten()[:1000])
            before[name, key] = parameter.copy_(value).clone()
        step_errors.append(torch.cat(misses).nanmedian().item())

    before = {(name, key): nets[name][key].detach().clone() for name, key in names.values()}
    stepped_to, step_errors = [], []
    with recorder(theirs), register_optimizer_step_post_hook(remember):
        their_terms = iterate(batch)
    with recorder(ours), register_optimizer_step_post_hook(follow):
        our_terms = gan.step(state, our_batch(batch), index=0, progress=0.0)
    return {"terms": (our_terms, their_terms), "gradients": (ours, theirs), "step_errors": step_errors}


def test_the_networks_have_the_published_sizes(both):
    state, nets = both
    sizes = {name: sum(p.numel() for p in network.parameters()) for name, network in state.networks.items()}
    unused = sum(t.numel() for key, t in nets["generator"].items() if "decode" in key and "conv1x1" in key)
    segmenter = sum(p.numel() for key, p in state.average.segmenter.named_parameters() if "to_domain" not in key)
    assert sizes == {
        "generator": 43_467_971 - unused,
        "mapping_network": 2_438_272,
        "style_encoder": 20_916_928,
        "discriminator": 20_852_290,
    }
    assert segmenter == 7_763_140


@torch.no_grad()
def test_the_networks_give_the_published_outputs(both):
    state, nets = both
    batch, ours = baseline.random_batch(2), state.objective
    image, latent, domain = batch["image"], batch["latent"][0], torch.tensor([0, 1])
    style = baseline.mapping_network(nets["mapping_network"], latent, domain)
    pairs = [
        (ours.mapping_network(latent, domain), style),
        (ours.style_encoder(image, domain), baseline.style_encoder(nets["style_encoder"], image, domain)),
        (ours.discriminator(image, domain), baseline.discriminator(nets["discriminator"], image, domain)),
        (ours.segmenter(image)[0][:, :3], baseline.segmentator(nets["segmentator"], image)[:, 1:]),
    ]
    assert max(relative_error(*pair) for pair in pairs) < 1e-4


@pytest.mark.parametrize("edited", [[], [0], [1, 2]])
@torch.no_grad()
def test_the_generator_gives_the_published_output(both, edited):
    state, nets = both
    batch = baseline.random_batch(1)
    inputs = (
        batch["image"],
        torch.randn(1, 64, generator=torch.Generator().manual_seed(0)),
        batch["source"],
        batch["target"],
    )
    flags = torch.tensor([[part in edited for part in range(3)]])
    expected = baseline.generator(nets["generator"], *inputs, edited)
    assert relative_error(state.objective.generator(*inputs, flags), expected) < 1e-4


def test_the_loss_windows_are_the_published_ones():
    theirs = {part + 1: [(r.start, r.stop, c.start, c.stop) for r, c in w] for part, w in baseline.WINDOWS.items()}
    assert theirs == WINDOWS


def test_all_sixteen_loss_terms_of_an_iteration_are_the_published_ones(iteration):
    ours, theirs = iteration["terms"]
    expected = {
        f"{guide}/{term}": value
        for (_, guide, _), terms in zip(baseline.UPDATES, theirs, strict=True)
        for term, value in terms.items()
    }
    assert len(expected) == 16
    assert {key: value.item() for key, value in ours.items()} == pytest.approx(expected, rel=1e-3, abs=1e-6)


def test_each_update_steps_the_published_networks_with_the_published_gradients(iteration):
    ours, theirs = iteration["gradients"]
    assert [update.keys() for update in ours] == [update.keys() for update in theirs]
    assert [next(iter(update))[0] for update in ours] == [name for *_, names in baseline.UPDATES for name in names]
    for our_update, their_update in zip(ours, theirs, strict=True):
        # Rounding flips a few ReLUs and L1 signs, which is why this is not 1e-6. A bias before a norm has no gradient.
        largest = max(gradient.norm() for gradient in their_update.values())
        errors = {
            key: relative_error(our_update[key], gradient)
            for key, gradient in their_update.items()
            if gradient.norm() > 1e-5 * largest
        }
        for key in their_update.keys() - errors.keys():
            assert key[1].endswith(".bias")
            assert our_update[key].norm() < 1e-4 * largest
        assert max(errors.values()) < 0.02, max(errors, key=errors.get)


def test_the_optimisers_take_the_published_steps(iteration):
    assert max(iteration["step_errors"]) < 0.01


@pytest.mark.skipif(Compute.choose(device="cpu").precision != "bf16", reason="this CPU has no bf16")
@torch.no_grad()
def test_bf16_drifts_little_from_fp32(both):
    objective, batch = both[0].objective, our_batch(baseline.random_batch(1))

    def outputs():
        translation = objective.translate(batch, "reference")
        return translation.fake.float(), objective.generator_terms(batch, "reference", translation, 0.0)

    fake, terms = outputs()
    with Compute.choose("bf16", "cpu").autocast():
        rough_fake, rough_terms = outputs()
    assert 0 < relative_error(rough_fake, fake) < 0.05
    torch.testing.assert_close(rough_terms, terms, rtol=0.05, atol=0.01)
