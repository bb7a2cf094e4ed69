import gc
import json
import re
import shutil
from dataclasses import replace

import pytest
import torch

from data_prep import prepare
from data_prep.drawn import write_drawn_faces
from evaluation.judges.panel import Panel, check_judges
from evaluation.judges.trained import Judges, train_judges
from evaluation.probe import Probe
from evaluation.protocol import metric_names
from evaluation.report import Report
from evaluation.report.page import write_page
from evaluation.stages import evaluate
from evaluation.translation import directions
from evaluation.verdict import Scored, weigh
from facialgan.bundle import Bundle
from facialgan.config.evaluation import OFFLINE, Weights
from facialgan.config.model import ModelConfig
from facialgan.config.promotion import REGIONAL
from facialgan.data.shards import FaceSet
from facialgan.errors import InputError
from facialgan.training.tracking import Tracker
from tests.tiny import CPU


@pytest.fixture(scope="module")
def quick(config):
    return replace(config, edit_sources=12, sweep_sources=2, precision="fp32")


@pytest.fixture(scope="module")
def run(bundle, dataset, judges, quick, tmp_path_factory):
    def evaluated(*, model=bundle, data=dataset, trained=judges, tracker=None, **changes):
        out = tmp_path_factory.mktemp("report")
        config = replace(quick, **changes)
        panel = Panel(data, trained, config, None, None)
        report = evaluate(model, data, panel, out, out / "cache", tracker or Tracker())
        write_page(weigh(Scored(out), REGIONAL), REGIONAL, out)
        return report, out

    return evaluated


@pytest.fixture(scope="module")
def first(run, bundle):
    (bundle / "training.json").write_text(json.dumps({"curves": {"gan/$cycle^$": [(1, 2.0), (2, 1.0)]}}))
    return run()


def assert_complete(report, config):
    for name in (name for names in metric_names(config, report.protocol["parts"]).values() for name in names):
        assert (name in report.metrics) != (name in report.not_measured), name


def test_every_metric_is_measured_or_has_a_reason(first, quick):
    report, out = first
    assert_complete(report, quick)
    assert "evaluation.metrics.fid=false" in report.not_measured["fid_latent"]
    assert report.errors["edit_iou_mouth"] > 0
    assert [(one["source"], one["target"]) for one in report.directions] == [("female", "male"), ("male", "female")]
    each = [one["metrics"]["lpips_alex_latent"] for one in report.directions]
    assert report.metrics["lpips_alex_latent"] == pytest.approx(sum(each) / 2)
    assert Report.load(out) == report


def test_the_page_holds_every_figure_and_refers_to_nothing(first):
    report, out = first
    page = (out / "report.html").read_text()
    figures = {file.stem for file in out.glob("*.png")}
    assert figures == {"latent", "reference", "edits", "sweep", "sweep_curve", "training"}
    assert page.count("<figure>") == len(figures)
    assert all(target.startswith("data:") for target in re.findall(r'(?:src|href)="([^"]{5})', page))
    assert f"{report.metrics['edit_iou_mouth']:.2f}<small>" in page
    assert "32 px, not 256" in page
    assert re.search(r"In the training loss.*resnet18.tv_in1k.*BSD-3-Clause", page)


def test_results_repeat_for_a_seed_at_any_batch_size(first, run):
    report, again, rebatched, reseeded = first[0], run()[0], run(batch=5)[0], run(seed=1)[0]
    assert again == report
    assert rebatched.metrics == pytest.approx(report.metrics, abs=1e-3)
    assert rebatched.protocol["id"] == report.protocol["id"] != reseeded.protocol["id"]
    assert reseeded.metrics["lpips_alex_latent"] != report.metrics["lpips_alex_latent"]


def test_other_judges_make_another_protocol_and_weak_ones_are_not_believed(first, run, dataset, tmp_path):
    train_judges(dataset, OFFLINE, tmp_path, Tracker())
    report, _ = run(trained=tmp_path)
    assert report.protocol["id"] != first[0].protocol["id"]
    assert "The judge of the mouth is too weak" in str(report.findings)
    assert "ignores the mask of the mouth" not in str(report.findings)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_no_image_is_kept_so_memory_is_flat(run):
    class Watcher(Tracker):
        peak = 0

        def progress(self, name, done, total):
            if done == total:
                tensors = [item for item in gc.get_objects() if type(item) is torch.Tensor]
                live = [item.untyped_storage() for item in tensors if item.layout == torch.strided]
                self.peak = max(self.peak, sum({storage.data_ptr(): storage.nbytes() for storage in live}.values()))

    few, many = Watcher(), Watcher()
    for count, watcher in ((8, few), (40, many)):
        gc.collect()
        run(sources=count, edit_sources=count, batch=8, tracker=watcher)
    assert (many.peak - few.peak) / (2 * 32) < 32 * 32  # per further source, less than a third of one picture


def test_a_sources_references_all_differ(dataset, config):
    for direction in directions(FaceSet(dataset, "val"), replace(config, sources=13, edit_sources=13, outputs=10)):
        chosen = torch.stack([direction.reference_places(torch.arange(13), n, 10) for n in range(10)], 1)
        assert all(len(set(row)) == 10 for row in chosen.tolist())
        assert set(direction.faces.domain[direction.references].tolist()) == {direction.target}


@pytest.mark.parametrize("faces", [12, 27])
def test_a_handful_of_faces_without_smiles_or_names_is_evaluated_as_far_as_it_can_be(faces, run, quick, tmp_path):
    write_drawn_faces(tmp_path / "faces", faces, 32)
    table = tmp_path / "faces/attributes.csv"
    table.write_text("\n".join(",".join(line.split(",")[:2]) for line in table.read_text().splitlines()))
    data = prepare(str(tmp_path / "faces"), str(tmp_path / "shards"), 32)
    train_judges(data, OFFLINE, tmp_path / "judges", Tracker())
    report, _ = run(data=data, trained=tmp_path / "judges")
    assert_complete(report, quick)
    assert "not labelled" in report.not_measured["smile_accuracy"]
    assert "no identities" in report.not_measured["identity_accuracy"]
    json.dumps(vars(report), allow_nan=False)
    model = Bundle(ModelConfig(32, 4, 8), data.domains)
    json.dumps(Probe(data, tmp_path / "judges", quick)(model), allow_nan=False)


def test_earlier_judges_that_know_no_hair_learn_it(dataset, drawn_dataset, tmp_path):
    train_judges(drawn_dataset, OFFLINE, tmp_path / "old", Tracker())
    train_judges(dataset, OFFLINE, tmp_path / "new", Tracker(), tmp_path / "old")
    assert [Judges(tmp_path / name, (), CPU).knows_hair for name in ("old", "new")] == [False, True]


def test_earlier_judges_serve_and_only_a_new_domain_needs_a_new_classifier(dataset, judges, tmp_path):
    pixels = FaceSet(dataset, "val").take(range(8)).image
    old = Judges(judges, dataset.domains, CPU)
    for name, domains in (("swapped", dataset.domains[::-1]), ("other", ("cat", "dog"))):
        train_judges(replace(dataset, domains=domains), OFFLINE, tmp_path / name, Tracker(), judges)
        new = Judges(tmp_path / name, domains, CPU)
        assert torch.equal(new.segment(pixels), old.segment(pixels))
        assert torch.equal(new.classify(pixels).domain, old.classify(pixels).domain.flip(1)) == (name == "swapped")


def test_domain_names_stay_text_in_the_page(run, dataset, tmp_path):
    data = replace(dataset, domains=("<script>a</script>", "b & c"))
    Bundle(ModelConfig(32, 4, 8), data.domains[::-1]).save(tmp_path / "model")
    train_judges(data, OFFLINE, tmp_path / "judges", Tracker())
    page = (run(model=tmp_path / "model", data=data, trained=tmp_path / "judges")[1] / "report.html").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;a&lt;/script&gt; → b &amp; c" in page


def test_a_model_for_other_domains_is_refused(run, tmp_path):
    Bundle(ModelConfig(32, 4, 8), ("cat", "dog")).save(tmp_path)
    with pytest.raises(InputError, match="cat, dog"):
        run(model=tmp_path)


def test_a_model_of_another_size_is_scored_on_the_same_faces(first, run, dataset, quick, tmp_path):
    Bundle(ModelConfig(64, 4, 8), dataset.domains).save(tmp_path)
    report, _ = run(model=tmp_path)
    assert_complete(report, quick)
    assert report.protocol["id"] == first[0].protocol["id"]
    assert report.metrics["ignored_iou_mouth"] == first[0].metrics["ignored_iou_mouth"]


def test_a_model_that_gives_nan_gets_no_scores(run, bundle, tmp_path):
    model = Bundle.load(bundle)
    model.generator.from_rgb.bias.fill_(torch.nan)
    model.save(tmp_path)
    with pytest.raises(InputError, match="not finite"):
        run(model=tmp_path)


def test_damaged_judges_are_refused(run, judges, tmp_path):
    weights = shutil.copytree(judges, tmp_path / "judges") / "judges.safetensors"
    weights.write_bytes(weights.read_bytes()[:-1])
    with pytest.raises(InputError, match="checksum"):
        run(trained=tmp_path / "judges")


def test_a_network_that_is_missing_costs_only_its_own_metrics(first, run, tmp_path):
    report, _ = run(weights=Weights(alex=str(tmp_path / "gone.pth")))
    assert "evaluation.weights.alex" in report.not_measured["lpips_alex_latent"]
    assert report.metrics["edit_iou_mouth"] == first[0].metrics["edit_iou_mouth"]
    assert report.protocol["id"] != first[0].protocol["id"]


def test_the_check_before_training_names_every_missing_network_and_its_remedies(config, alex_file, tmp_path):
    check_judges(config)
    (junk := tmp_path / "junk.pth").write_text("not weights")
    broken = replace(
        config,
        metrics=replace(config.metrics, fid=True, fid_tf=True),
        weights=Weights(inception=alex_file, inception_tf=alex_file, alex=str(junk)),
        judges=replace(config.judges, train_embedder=False, classifier_start=alex_file),
    )
    with pytest.raises(InputError) as raised:
        check_judges(broken, arcface=str(tmp_path / "gone.onnx"))
    for remedy in (
        *(f"evaluation.weights.{field}=FILE" for field in ("inception", "inception_tf", "alex")),
        *(f"evaluation.metrics.{group}=false" for group in ("fid", "fid_tf", "lpips", "identity")),
        "evaluation.judges.classifier_start=null",
        "FACIALGAN_ARCFACE",
    ):
        assert remedy in str(raised.value)
