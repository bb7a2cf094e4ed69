"""The tars, their index and the manifest. Their bytes depend on the faces alone."""

import hashlib
import io
import json
import tarfile
import zlib
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from data_prep.spool import Sample
from facialgan.checksums import fingerprint, sha256_of
from facialgan.data.manifest import FORMAT_VERSION, INDEX, INDEX_ROW, MANIFEST, SPLITS, UNKNOWN
from facialgan.labels import Scheme

SHARD_FACES = 1000


def write_shards(
    samples: list[Sample], folder: Path, size: int, scheme: Scheme, masks: str, workers: int
) -> dict[str, Any]:
    """Sorts `samples` into the order of the shards, which is that of their hashes. Returns the manifest."""
    samples.sort(key=lambda s: (SPLITS.index(s.split), s.origin, s.digest, s.domain, s.smile, s.identity))
    domains = sorted({sample.domain for sample in samples})
    people: dict[str, int] = {}
    index = np.zeros(len(samples), INDEX_ROW)
    index["split"] = [SPLITS.index(sample.split) for sample in samples]
    index["domain"] = [domains.index(sample.domain) for sample in samples]
    index["smile"] = [sample.smile for sample in samples]
    index["identity"] = [people.setdefault(s.identity, len(people)) if s.identity else UNKNOWN for s in samples]
    index["face"], index["person"] = np.array([sample.keys for sample in samples], np.uint64).T
    content = hashlib.sha256(b"".join(sample.digest for sample in samples) + index.tobytes()).hexdigest()

    tally = Counter((sample.split, sample.domain) for sample in samples)
    counts = {split: {domain: tally[split, domain] for domain in domains} for split in SPLITS}
    counts = {split: row for split, row in counts.items() if split != "test" or any(row.values())}
    spans = []
    for split in counts:
        rows = np.flatnonzero(index["split"] == SPLITS.index(split))
        for n, start in enumerate(range(0, len(rows), SHARD_FACES)):
            spans.append((folder / f"{split}-{n:05d}.tar", rows[start : start + SHARD_FACES].tolist()))
            index["shard"][spans[-1][1]] = len(spans) - 1
    with ThreadPoolExecutor(workers) as pool:  # copying and hashing release the interpreter's lock
        shards = list(pool.map(lambda span: _write_tar(span[0], span[1], samples, index), spans))
    np.save(folder / INDEX, index, allow_pickle=False)

    manifest = {
        "format_version": FORMAT_VERSION,
        "fingerprint": fingerprint(FORMAT_VERSION, size, domains, scheme, content),
        "size": size,
        "domains": domains,
        "splits": {split: sum(row.values()) for split, row in counts.items()},
        "counts": counts,
        "identities": len(people),
        "smiles": bool((index["smile"] != UNKNOWN).any()),
        "masks": masks,
        "scheme": asdict(scheme),
        "shards": shards,
        "index_sha256": sha256_of(folder / INDEX),
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2))
    return manifest


def sample_key(row: int) -> str:
    return f"{row:08d}"


def _write_tar(file: Path, rows: list[int], samples: Sequence[Sample], index: np.ndarray) -> dict[str, Any]:
    """Also fills in these rows of the index."""
    with tarfile.TarFile(file, "w", format=tarfile.USTAR_FORMAT, copybufsize=2**20) as tar:

        def add(name: str, data: bytes) -> int:
            member = tarfile.TarInfo(name)  # with no date and no owner
            member.size, at = len(data), tar.offset + tarfile.BLOCKSIZE
            tar.addfile(member, io.BytesIO(data))
            return at

        for row in rows:
            key, entry, (image, labels) = sample_key(row), index[row], samples[row].encoded()
            entry["image_at"], entry["image_bytes"] = add(f"{key}.ppm", image), len(image)
            entry["labels_at"], entry["labels_bytes"] = add(f"{key}.labels.png", labels), len(labels)
            entry["crc"] = zlib.crc32(labels, zlib.crc32(image))
            attributes = {"domain": samples[row].domain, **{name: int(entry[name]) for name in ("smile", "identity")}}
            add(f"{key}.json", json.dumps(attributes).encode())
    return {"file": file.name, "samples": len(rows), "bytes": file.stat().st_size, "sha256": sha256_of(file)}
