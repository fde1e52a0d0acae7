import numpy as np
import pytest

from concealnet.rtp import ConcealingDecoder


@pytest.fixture
def receive(default):
    """Decodes payloads of one length, less those `lost`. Returns the audio, and which samples were made up."""

    def run(codec, payloads, lost=(), model=default, mono=True):
        decoder, missing, pieces = ConcealingDecoder(model, codec, mono), 0, []
        for index, payload in enumerate(payloads):
            if index in lost:
                missing += codec.samples_in(payload)
                continue
            following = payloads[index + 1 : min([later for later in lost if later > index], default=len(payloads))]
            pieces, missing = pieces + decoder.decode(payload, missing, following=following), 0
        flags = np.repeat([piece.synthesized for piece in pieces], [len(piece.audio) for piece in pieces])
        return np.concatenate([piece.audio for piece in pieces]), flags

    return run
