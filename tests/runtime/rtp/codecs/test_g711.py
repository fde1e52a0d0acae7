import io

import numpy as np
import pytest
import soundfile

from concealnet.rtp.codecs import g711

LAWS = [("ULAW", g711.encode_ulaw, g711.decode_ulaw), ("ALAW", g711.encode_alaw, g711.decode_alaw)]
CODES = bytes(range(256))


@pytest.mark.parametrize(("subtype", "encode", "decode"), LAWS)
def test_decodes_as_libsndfile_does_and_encodes_to_the_nearest_level(subtype, encode, decode):
    levels, _ = soundfile.read(
        io.BytesIO(CODES), dtype="int16", samplerate=8000, channels=1, format="RAW", subtype=subtype
    )
    assert np.array_equal(decode(CODES), levels)
    samples = np.arange(-32768, 32768, 7)
    error = np.abs(decode(encode(samples.astype(np.int16))) - samples)
    assert np.array_equal(error, np.abs(samples[:, None] - levels).min(axis=1))


def test_silence_has_its_usual_codes():
    silence = np.zeros(1, np.int16)
    assert (g711.encode_ulaw(silence), g711.encode_alaw(silence)) == (b"\xff", b"\xd5")
