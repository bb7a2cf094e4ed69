from dataclasses import replace

from facialgan.bundle import Bundle
from flows.bench import evaluate as benchmark


def test_the_plain_way_and_ours_give_the_same_table(bundle, dataset, config, tmp_path, monkeypatch):
    monkeypatch.setattr(benchmark, "PAPER", replace(benchmark.PAPER, outputs=2))
    monkeypatch.setattr(benchmark, "REAL_PER_SOURCE", 2)
    result = benchmark.benchmark(Bundle.load(bundle), dataset, replace(config, precision="fp32"), 2, tmp_path)
    assert result["outputs"] == 16
    assert result["largest_difference"] < 1e-3
    assert {"seconds", "batch", "device", "precision", "peak_memory_mb"} <= set(result)
