"""Moonshine Tiny (Jeffries et al. 2024), an English speech recogniser that is made for voice agents."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download

from concealnet.dsp.pcm import MODEL_RATE, Floats
from concealnet.errors import ConcealNetError

from .machine import one_thread_session

_REPOSITORY = "onnx-community/moonshine-tiny-ONNX"
_START_TOKEN, _END_TOKEN = 1, 2
_EMPTY_CACHE = np.zeros((1, 8, 0, 36), np.float32)  # [batch, heads, tokens, units]
_MOST_TOKENS_A_SECOND = 8  # more than anyone says; ends a transcript that repeats itself
_SHORTEST_SAMPLES = MODEL_RATE // 10  # The encoder's convolutions fail on much less.


class Recogniser:
    """Its 110 MB come from the Hugging Face Hub at the first use, and stay in that library's cache."""

    def __init__(self) -> None:
        files = ("tokenizer.json", "onnx/encoder_model.onnx", "onnx/decoder_model_merged.onnx")
        try:
            tokens, encoder, decoder = (hf_hub_download(_REPOSITORY, name) for name in files)
        except OSError as error:
            raise ConcealNetError(f"cannot download the speech recogniser {_REPOSITORY}: {error}") from None
        vocabulary = json.loads(Path(tokens).read_bytes())["model"]["vocab"]
        self._pieces = {token: piece for piece, token in vocabulary.items() if not piece.startswith("<")}
        self._encoder, self._decoder = one_thread_session(encoder), one_thread_session(decoder)

    def __call__(self, audio: Floats) -> list[str]:
        """The words in 16 kHz audio, in lower case, by greedy decoding."""
        audio = np.pad(audio, (0, max(_SHORTEST_SAMPLES - len(audio), 0)))
        (encoded,) = self._encoder.run(None, {"input_values": audio[None]})
        names = [tensor.name for tensor in self._decoder.get_inputs() if tensor.name.startswith("past_key_values")]
        cache: dict[str, Any] = dict.fromkeys(names, _EMPTY_CACHE)
        tokens = [_START_TOKEN]
        while tokens[-1] != _END_TOKEN and len(tokens) <= _MOST_TOKENS_A_SECOND * len(audio) / MODEL_RATE:
            is_first = len(tokens) == 1
            inputs = {"input_ids": [tokens[-1:]], "encoder_hidden_states": encoded, "use_cache_branch": [not is_first]}
            logits, *present = self._decoder.run(None, inputs | cache)
            # Only the first step gives the keys and values of the encoded audio.
            cache |= {name: new for name, new in zip(names, present, strict=True) if is_first or "decoder" in name}
            tokens.append(int(logits[0, -1].argmax()))
        text = "".join(self._pieces.get(token, "") for token in tokens)  # A piece marks a space with U+2581.
        return re.findall(r"[\w']+", text.lower())
