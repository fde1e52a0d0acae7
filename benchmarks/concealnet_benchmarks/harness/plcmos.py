"""PLCMOS v2 (Diener et al. 2023), which predicts listeners' ratings of concealed speech, from the speechmos package."""

from typing import Any

import numpy as np
import onnx
from onnx.utils import Extractor

from concealnet.dsp.pcm import Floats
from concealnet.nn.backends.onnx import import_onnxruntime

_RATERS = 15
_RATER_FEATURES = 64


class Plcmos:
    """The score is a mean over random virtual raters, and speechmos runs the whole network for each of them.

    Only the last layers depend on the rater. Cutting the graph there gives the same score for a fifteenth of the work.
    """

    def __init__(self) -> None:
        onnxruntime = import_onnxruntime()
        from speechmos.plcmos import PLCMOS

        self._original = PLCMOS()
        network = onnx.load(self._original.model_path)
        self._audio_input, self._rater_input = (tensor.name for tensor in network.graph.input)
        join = next(node for node in reversed(network.graph.node) if node.op_type == "Concat")
        self._heard = list(join.input[:-1])
        network.graph.value_info.extend(
            onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in self._heard
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1

        def part(inputs: list[str], outputs: list[str]) -> Any:
            graph = Extractor(network).extract_model(inputs, outputs).SerializeToString()
            return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

        self._listen = part([self._audio_input], self._heard)
        self._rate = part([*self._heard, self._rater_input], [network.graph.output[0].name])

    def __call__(self, audio: Floats, seed: int) -> float:
        """For 16 kHz audio. The raters are those that speechmos draws after `numpy.random.seed(seed)`."""
        spectrogram = self._original.stft_transform(audio).astype(np.float32)[None, None]
        heard = dict(zip(self._heard, self._listen.run(None, {self._audio_input: spectrogram}), strict=True))
        raters = np.random.RandomState(seed).normal(size=(_RATERS, 1, _RATER_FEATURES)).astype(np.float32)
        return float(np.mean([self._rate.run(None, {**heard, self._rater_input: rater})[0] for rater in raters]))
