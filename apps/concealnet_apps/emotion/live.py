"""Tracks a live call's emotion on a thread of its own."""

import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from queue import SimpleQueue
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from concealnet.dsp.pcm import Pcm
from concealnet.emotion.model import EmotionModel
from concealnet.emotion.tracker import Reading

from ..listen.sinks import Consumer, Sink
from .formats import COLUMNS, as_json, cells


def emotion_sink(model: EmotionModel, report: Callable[[Reading], None]) -> Sink:
    """The audio thread only queues its samples, so neither the model nor a slow `report` can hold it up."""
    model.stream()  # A model that cannot listen fails before the call.

    @contextmanager
    def sink(sample_rate: int) -> Iterator[Consumer]:
        tracker = model.stream(sample_rate)
        played: SimpleQueue[tuple[Pcm, NDArray[np.bool_]] | None] = SimpleQueue()

        def track() -> None:
            while piece := played.get():
                for reading in tracker.process(*piece):
                    report(reading)
            for reading in tracker.flush():
                report(reading)

        def consume(audio: Pcm, synthesized: NDArray[np.bool_]) -> None:
            if worker.done():
                worker.result()
            played.put((audio.copy(), synthesized.copy()))

        with ThreadPoolExecutor(1, "emotion") as pool:
            worker = pool.submit(track)
            try:
                yield consume
            finally:
                played.put(None)
        worker.result()

    return sink


def line_printer(file: TextIO, json_lines: bool) -> Callable[[Reading], None]:
    """Prints each reading at once, as a line of JSON, or of CSV below a header that is printed now."""
    if not json_lines:
        print(*COLUMNS, sep=",", file=file, flush=True)
    return lambda reading: print(
        json.dumps(as_json(reading)) if json_lines else ",".join(map(str, cells(reading))), file=file, flush=True
    )
