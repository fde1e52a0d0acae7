"""PLCMOS v2 (Diener et al. 2023), which predicts listeners' ratings of concealed speech, from the speechmos package."""

from typing import Any

import numpy as np
import onnx
from onnx.utils import Extractor

from concealnet.dsp.pcm import Floats
from concealnet.nn.backends.onnx import import_onnxruntime

from .machine import one_thread_session

_RATERS = 15
_RATER_FEATURES = 64


class Plcmos:
    """The score is a mean over random virtual raters, and speechmos runs the whole network for each of them.

    Only the last layers depend on the rater. Cutting the graph there gives the same score for a fifteenth of the work.
    """

    def __init__(self) -> None:
        import_onnxruntime()  # Turns its telemetry off before speechmos imports it.
        from speechmos.plcmos import PLCMOS

        self._original = PLCMOS()
        network = onnx.load(self._original.model_path)
        self._audio_input, self._rater_input = (tensor.name for tensor in network.graph.input)
        join = next(node for node in reversed(network.graph.node) if node.op_type == "Concat")
        self._embedding = list(join.input[:-1])
        network.graph.value_info.extend(
            onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in self._embedding
        )

        def part(inputs: list[str], outputs: list[str]) -> Any:
            return one_thread_session(Extractor(network).extract_model(inputs, outputs).SerializeToString())

        self._embed = part([self._audio_input], self._embedding)
        self._rate = part([*self._embedding, self._rater_input], [network.graph.output[0].name])

    def __call__(self, audio: Floats, seed: int) -> float:
        """For 16 kHz audio. The raters are those that speechmos draws after `numpy.random.seed(seed)`."""
        spectrogram = self._original.stft_transform(audio).astype(np.float32)[None, None]
        embedding = dict(zip(self._embedding, self._embed.run(None, {self._audio_input: spectrogram}), strict=True))
        raters = np.random.RandomState(seed).normal(size=(_RATERS, 1, _RATER_FEATURES)).astype(np.float32)
        return float(np.mean([self._rate.run(None, {**embedding, self._rater_input: rater})[0] for rater in raters]))
