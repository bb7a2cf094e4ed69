"""Decoding many faces, on all cores."""

import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from pathlib import Path

from data_prep.decoding import Content, Decoded
from data_prep.sources.plan import Item, Plan
from data_prep.spool import Sample, spool_face
from facialgan.errors import FacialGANError, InputError
from facialgan.labels import Scheme

CHUNK_FACES, CHUNK_BYTES = 32, 16 * 2**20
WORTH_A_POOL = 3.0  # seconds of work; starting the workers takes a part of one
MOST_WORKERS = 16  # about as many as one process can read files for

Decoder = Callable[[list[Content]], Decoded]
Chunk = list[list[Content] | str]  # each face's files, or why they could not be read


def decode_all(
    plan: Plan, decoder: Decoder, size: int, spool: Path, workers: int
) -> Generator[Sample | str, None, None]:
    """For each item in turn, its sample or the reason why it has none. With several workers, `decoder` must pickle."""
    items, decode = plan.items, partial(_decode_chunk, decoder, size, plan.scheme)
    jobs = ((chunk, spool / str(n)) for n, chunk in enumerate(_chunks(items)))
    done, seconds = 0, 0.0
    for job in jobs:
        start = time.perf_counter()
        results = decode(*job)
        done, seconds = done + len(results), seconds + time.perf_counter() - start
        yield from results
        if workers > 1 and seconds / done * (len(items) - done) > WORTH_A_POOL:
            break
    else:
        return
    workers = min(workers, MOST_WORKERS)
    # Not forked: the caller may have threads, and a child would inherit their locks.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _follow_parent)
    pending: deque[Future[list[Sample | str]]] = deque()
    try:
        for job in jobs:
            pending.append(pool.submit(decode, *job))
            if len(pending) > 2 * workers:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    except BrokenProcessPool as error:
        raise FacialGANError("A process that decodes pictures died, perhaps for lack of memory.") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _chunks(items: Sequence[Item]) -> Iterator[Chunk]:
    """The files are read here, so that no worker holds a large zip's directory."""
    chunk: Chunk = []
    size = 0
    for item in items:
        try:
            files = [Content(file.name, file.read()) for file in (item.image, *item.masks)]
            size += sum(len(file.data) for file in files)
            chunk.append(files)
        except InputError as error:
            chunk.append(str(error))
        if len(chunk) == CHUNK_FACES or size > CHUNK_BYTES or item is items[-1]:
            yield chunk
            chunk, size = [], 0


def _decode_chunk(decoder: Decoder, size: int, scheme: Scheme, chunk: Chunk, spool: Path) -> list[Sample | str]:
    results: list[Sample | str] = []
    for files in chunk:
        try:
            results.append(files if isinstance(files, str) else spool_face(decoder(files), size, scheme, spool))
        except InputError as error:
            results.append(str(error))
    return results


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it does, however that happens."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
