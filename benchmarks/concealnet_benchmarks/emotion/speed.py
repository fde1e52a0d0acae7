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
_TIMED_SECONDS, _WARM_UP_PACKETS = 60, 50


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
    audio = np.resize(speech, _TIMED_SECONDS * MODEL_RATE).clip(-1, 1)
    packets, tracker = np.rint(audio * 32767).astype(np.int16).reshape(-1, _PACKET_SAMPLES), model.stream()
    tracker.process(packets[:_WARM_UP_PACKETS].ravel())
    return float(cpu_times_us([partial(tracker.process, packet) for packet in packets]).sum() / 1e6 / _TIMED_SECONDS)
