"""Fills the kit's template with the C library, and with a model and ConcealNet's wheel for Chaquopy."""

import struct
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from concealnet import Concealer
from concealnet.dsp.pcm import INT16_SCALE, MODEL_RATE
from concealnet.loading import load_as
from concealnet.nn.folder import open_folder
from concealnet.nn.ops import Array
from concealnet_data.audio.reading import bundled_speech
from concealnet_export.c.library import library_files, write_files
from concealnet_export.golden.stimuli import record_streams
from concealnet_export.golden.streams import GoldenStream, golden_streams

from ..folders import board_folder, copy_model, copy_template, kit_models
from ..golden import golden_vectors
from ..wheel import write_wheel

_MARKER = "shared/sample.gradle"


def write_kit(output: Path, models: Sequence[str], rates: Sequence[int], force: bool = False) -> None:
    concealer, emotion = kit_models(models)
    reference, model, here = load_as(Concealer, concealer, "numpy"), open_folder(concealer), Path(__file__).parent
    vectors = golden_vectors(model)
    streams = golden_streams(vectors) or record_streams(reference, bundled_speech())
    rates = [*rates, MODEL_RATE]  # at which the sample times the library
    streams = {name: stream for name, stream in streams.items() if stream.sample_rate in rates}
    with board_folder(output, _MARKER, models, force) as kit:
        copy_template(here / "kit", kit)
        write_files(kit / "concealnet/src/main/cpp/library", library_files(concealer, emotion, rates))
        golden = b"".join(_golden_file(np.rint(vectors["stream/output"] * INT16_SCALE), streams))
        write_files(kit, {"java-sample/src/main/assets/golden.bin": golden})
        sample = kit / "python-sample/src/main/python/sample"
        write_files(sample, {"__init__.py": (here / "sample.py").read_bytes()})
        copy_model(model, sample / "model")
        write_wheel(kit / "python-sample/wheels")


def _golden_file(speech: Array, streams: Mapping[str, GoldenStream]) -> Iterator[bytes]:
    """In the order and the byte order in which Golden.java reads it."""
    yield _samples(speech) + struct.pack(">i", len(streams))
    for name, one in streams.items():
        yield struct.pack(">H", len(name)) + name.encode("ascii")
        yield struct.pack(">di??i", one.needed_db, one.sample_rate, one.two_sided, one.by_level, len(one.before))
        for take in zip(one.before, one.after, one.output, one.scored, strict=True):
            yield from map(_samples, take)


def _samples(values: Array) -> bytes:
    return struct.pack(">i", len(values)) + bytes(values.astype(">i2"))
