"""What an emotion model costs on each backend."""

from functools import partial

import numpy as np

from concealnet.dsp.pcm import MODEL_RATE, Floats
from concealnet.emotion.model import EmotionModel
from concealnet.errors import MissingExtraError
from concealnet.loading import assemble
from concealnet.nn.backends import BACKENDS, open_engine, precisions_in
from concealnet.nn.folder import open_folder

from ..harness.timing import cpu_times_us

_PACKET_SAMPLES = 320
_TIMED_SAMPLES = 60 * MODEL_RATE


def variants(model: str) -> dict[str, EmotionModel]:
    """The model on each installed backend at each precision that its folder has."""
    folder, found = open_folder(model), {}
    for backend in reversed(BACKENDS):
        for precision in precisions_in(folder, backend):
            try:
                variant = assemble(folder.manifest, open_engine(folder, backend, precision))
            except MissingExtraError:
                continue
            assert isinstance(variant, EmotionModel)
            found[f"{backend} {precision}"] = variant
    return found


def core_share(model: EmotionModel, speech: Floats) -> float:
    """CPU time over audio time, for a minute of `speech` handed to a stream as 20 ms packets of int16."""
    packets = (
        np.rint(np.resize(speech, _TIMED_SAMPLES).clip(-1, 1) * 32767).astype(np.int16).reshape(-1, _PACKET_SAMPLES)
    )
    tracker = model.stream()
    tracker.process(packets[:50].ravel())
    return float(cpu_times_us([partial(tracker.process, packet) for packet in packets]).sum() / 60e6)
