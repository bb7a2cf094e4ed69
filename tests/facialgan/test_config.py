import json
from dataclasses import asdict, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from facialgan.config import Config
from facialgan.config.budget import Cpu, differences
from facialgan.config.loading import config_from, load_config
from facialgan.config.presets import PRESETS
from facialgan.errors import InputError
from facialgan.recipes.published.config import Training


def test_paper_is_the_published_recipe():
    recipe = load_config("paper").training
    assert load_config("paper") == Config(training=Training())
    assert (recipe.step_limit, recipe.batch, recipe.learning_rate, recipe.mapping_learning_rate) == (
        200_000,
        8,
        1e-4,
        1e-6,
    )


@pytest.mark.parametrize("preset", PRESETS)
def test_a_config_survives_json(preset):
    config = load_config(preset, minutes=7)
    assert config_from(json.loads(json.dumps(asdict(config)))) == config


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_overrides_beat_the_file_which_beats_the_preset(tmp_path, encoding):
    file = tmp_path / "mine.yaml"
    file.write_text("training:\r\n  batch: 16\r\n  learning_rate: 2e-4\r\nseed: 3\r\n", encoding=encoding)
    config = load_config("small", file, ["seed=4"])
    assert (config.training.batch, config.training.learning_rate, config.seed, config.model.size) == (16, 2e-4, 4, 256)


def test_paper_at_another_size_takes_our_widths_and_keeps_its_recipe():
    config = load_config("paper", overrides=["model.size=64"])
    assert (config.model.width, config.model.max_width, config.model.mask_per_part) == (32, 128, False)
    assert config.training == load_config("paper").training


def test_an_architecture_brings_its_recipe_and_its_floors():
    assert load_config("paper", overrides=["model.architecture=layout"]).promotion == load_config("full").promotion
    recipe = load_config("small", overrides=["model.architecture=published"]).training
    assert recipe == replace(load_config("paper").training, default_steps=load_config("small").training.default_steps)


@pytest.mark.parametrize(
    ("preset", "minutes", "on_gpu", "compiled"),
    [
        ("full", None, True, True),
        ("full", 60, True, True),
        ("full", 5, True, False),
        ("demo", None, True, False),
        ("full", 60, False, False),
    ],
)
def test_only_long_runs_on_a_gpu_are_compiled(preset, minutes, on_gpu, compiled):
    assert load_config(preset, minutes=minutes).training.wants_compiling(on_gpu) == compiled


def test_a_budget_lifts_the_step_count_and_shortens_the_other_stages():
    config = load_config("full", minutes=20)
    assert config.training.step_limit is None
    assert config.segmenter.minutes == 2
    assert config.evaluation.judges.classifier.minutes < 3
    assert load_config("full", overrides=["segmenter.minutes=9"], minutes=20).segmenter.minutes == 9


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("training.bacth=4", "bacth"),
        ("training.batch=many", "training.batch"),
        ("training.batch=0", "above zero"),
        ("training.minutes=.nan", "above zero"),
        ("training.accumulate=3", "does not divide"),
        ("training.precision=fp16", "bf16"),
        ("training.cycle_weight=2", "cycle_weight would do nothing"),
        ("model.architecture=new", "inpainting or layout or published"),
        ("model.mapping_width=7", "mapping_width would do nothing"),
        ("model.size=100", "32, 64"),
        ("training", "key=value"),
        ("registered_as=${oc.env:HOME}", "cannot contain"),
        ("registered_as=!!python/object/apply:os.getcwd []", "key=value"),
    ],
)
def test_a_bad_override_is_refused_by_name(override, message):
    with pytest.raises(InputError, match=message):
        load_config("small", overrides=[override])


@given(
    st.sampled_from(["seed", "training", "training.batch", "model.size.x", "data.table", "", "."]), st.text(max_size=8)
)
def test_any_override_gives_a_config_or_a_message(key, value):
    try:
        assert isinstance(load_config("small", overrides=[f"{key}={value}"]), Config)
    except InputError as error:
        assert str(error)


def test_a_logged_config_that_lists_both_recipes_keys_at_their_defaults_is_read():
    assert load_config("small", overrides=["training.r1_weight=1.0", "model.mask_per_part=false"]) == load_config(
        "small"
    )


def test_on_a_cpu_a_budget_cuts_the_evaluation_by_the_hardware_and_the_domains():
    def sources(minutes=30, cores=2, bf16=True, domains=2):
        return load_config("full", minutes=minutes, cpu=Cpu(cores, bf16), domains=domains).evaluation.sources

    assert load_config("full", minutes=30).evaluation.sources is None
    assert max(sources(minutes=2), sources(bf16=False), sources(domains=4)) < sources() < sources(cores=8)
    assert sources(minutes=28) == sources()


def test_the_cuts_are_listed_and_spare_the_networks_the_papers_batch_and_what_the_user_set():
    whole, cut = (load_config("full", None, ["evaluation.sources=999"], 30, cpu) for cpu in (None, Cpu(2, True)))
    assert (cut.model, cut.evaluation.sources) == (whole.model, 999)
    assert {"training.batch 16 to 2", "evaluation.fid_outputs all to 1"} < set(differences(whole, cut))
    assert load_config("paper", minutes=30, cpu=Cpu(2, True)).training.batch == 8
    assert load_config("full", None, ["training.accumulate=4"], 30, Cpu(2, True)).training.batch == 4


def test_a_file_chooses_the_preset_unless_it_contradicts_the_command(tmp_path):
    (file := tmp_path / "mine.yaml").write_text("preset: small")
    assert load_config(None, file) == load_config("small", file) == load_config("small") != load_config(None)
    with pytest.raises(InputError, match="names the preset small, but full was asked for"):
        load_config("full", file)


@pytest.mark.parametrize(
    "text", ["training: {batch: 4}\nseed: 1\ntraining: {steps: 9}", "training:\n  batch: 4\n  batch: 8"]
)
def test_a_repeated_key_is_refused_by_its_line(tmp_path, text):
    (file := tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=r"mine\.yaml.*line 3 repeats the key"):
        load_config("small", file)


@pytest.mark.parametrize(
    ("preset", "gpus", "batch"),
    [
        ("full", 1, 16),
        ("full", 2, 16),
        ("full", 3, 24),
        ("full", 7, 56),
        ("full", 8, 64),
        ("paper", 8, 8),
        ("paper", 3, 9),
    ],
)
def test_every_gpu_gets_a_share_and_the_rate_follows_the_batch(preset, gpus, batch):
    usual, scaled = load_config(preset).training, load_config(preset, gpus=gpus).training
    assert scaled.batch == batch
    assert (scaled.learning_rate / usual.learning_rate) ** 2 == pytest.approx(batch / usual.batch)
    assert scaled.step_limit * batch == pytest.approx(usual.step_limit * usual.batch, rel=1e-4)


def test_a_batch_that_was_set_is_kept_and_a_scaled_run_resumes_on_fewer_gpus():
    assert load_config("full", None, ["training.batch=16"], gpus=8) == load_config("full")
    assert load_config("full", None, ["training.gpus=8"], gpus=4) == load_config("full", gpus=8)
