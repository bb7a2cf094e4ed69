"""A schedule fires by itself, promotes a better model and refuses a worse one; then an operator rolls back."""

import os
import signal
from pathlib import Path

import pytest
import yaml

pytestmark = pytest.mark.slow


def test_scheduled_retraining(workspace, drawn_folder):
    workspace.env |= {name: os.environ.get(name, "") for name in workspace.proxy.env}  # this one needs the hub
    file = Path(workspace.config)
    config = yaml.safe_load(file.read_text())
    config["model"] |= {"width": 16, "max_width": 32}
    config["segmenter"]["steps"] = 100  # a collage is laid by what it finds
    config["evaluation"] |= {"sources": 12, "real_faces": 24}
    config["evaluation"]["metrics"] |= {"fid": True, "lpips": True}
    # Seconds of training clear no floor, so realism alone decides here. The other rules have tests of their own.
    config["promotion"] |= {key: 0 for key in config["promotion"] if key.startswith("min_")}
    config["promotion"] |= {"max_loss": 100, "max_skin_shift": None, "max_backdrop_spoiled": None}

    def retrain_with(**training):
        config["training"] |= {"checkpoint_minutes": 5, "previews": 1, "batch": 8} | training
        (partial := file.with_suffix(".new")).write_text(yaml.safe_dump(config))
        partial.replace(file)

    def verdict(version):
        def found():
            versions = workspace.mlflow.search_model_versions("name = 'facialgan'")
            return next((v.tags for v in versions if int(v.version) == version and "verdict" in v.tags), None)

        return up.command.until(found)

    def models(*arguments):
        return workspace.start("facialgan", "models", *arguments, "--json").json()

    retrain_with(steps=2)
    up = workspace.up(drawn_folder, "--workers", 0, "--cron", "* * * * *")
    assert verdict(1)["verdict"] == "promoted"
    up.command.until(lambda: "has changed since version 1" in up.command.err.read_text())

    retrain_with(steps=400, learning_rate=1e-3)
    assert verdict(2)["verdict"] == "promoted", verdict(2)["reasons"]
    retrain_with(steps=4, learning_rate=0.01)
    assert verdict(3)["verdict"] == "refused"
    assert "Mean KID" in verdict(3)["reasons"]

    assert models("rollback")["champion"] == 1
    listed = models("list")
    assert [version["aliases"] for version in listed["versions"]] == [["champion"], [], ["challenger"]]
    assert [(change["by"], change["to"]) for change in listed["record"]] == [("gate", 1), ("gate", 2), ("hand", 1)]
    up.command.process.send_signal(signal.SIGTERM)
    up.command.finish().leaves_nothing()
