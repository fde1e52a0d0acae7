"""Codes speech as real senders do, with encoders other than the decoders under test. Each gives 20 ms payloads."""

import ctypes
import ctypes.util
import shutil
import subprocess

import numpy as np
import pytest

from concealnet.rtp.codecs import libopus
from concealnet.rtp.codecs.ffmpeg.g722 import encode_g722


def frames(audio, size):
    return [audio[at : at + size] for at in range(0, len(audio) - size + 1, size)]


def opus_payloads(audio, rate, packet_ms=20, mode=None, **settings):
    encoder = libopus.Encoder(rate, channels=audio.ndim, **settings)
    if mode:
        encoder.set(libopus.SET_FORCE_MODE, mode)
    return [encoder.encode(frame) for frame in frames(audio, int(rate * packet_ms) // 1000)]


def g722_payloads(audio):
    return frames(encode_g722(audio), 160)


def with_red(payloads, kind, ticks, distances=(1,)):
    packets = []
    for index, payload in enumerate(payloads):
        copies = [(back * ticks, payloads[index - back]) for back in distances if back <= index]
        headers = [((0x80 | kind) << 24 | offset << 10 | len(copy)).to_bytes(4) for offset, copy in copies]
        packets.append(b"".join([*headers, bytes([kind]), *(copy for _, copy in copies), payload]))
    return packets


def _encoder(name, create, *arguments):
    library = ctypes.CDLL(ctypes.util.find_library(name) or pytest.skip(f"needs Debian's lib{name}"))
    getattr(library, create).restype = ctypes.c_void_p
    return library, ctypes.c_void_p(getattr(library, create)(*arguments))


def g729_payloads(audio, dtx=False):
    """Empty where nothing is sent."""
    library, state = _encoder("bcg729", "initBcg729EncoderChannel", dtx)
    out, size = ctypes.create_string_buffer(10), ctypes.c_uint8()

    def encode(frame):
        library.bcg729Encoder(state, frame.tobytes(), out, ctypes.byref(size))
        return out.raw[: size.value]

    pairs = frames([encode(frame) for frame in frames(audio, 80)], 2)
    return [first + second if len(first) == 10 else first for first, second in pairs]


def amr_payloads(audio, rate, mode, dtx=False):
    """Octet-aligned."""
    out = ctypes.create_string_buffer(64)
    if rate == 8000:
        library, state = _encoder("opencore-amrnb", "Encoder_Interface_init", dtx)
        encode, last = library.Encoder_Interface_Encode, 0
    else:
        library, state = _encoder("vo-amrwbenc", "E_IF_init")
        encode, last = library.E_IF_encode, dtx
    sizes = (encode(state, mode, frame.tobytes(), out, last) for frame in frames(audio, rate // 50))
    return [b"\xf0" + out.raw[:size] for size in sizes]


def bandwidth_efficient(payload, speech_bits):
    bits = np.unpackbits(np.frombuffer(payload, np.uint8))
    return np.packbits(np.concatenate([bits[:4], bits[8:14], bits[16 : 16 + speech_bits]])).tobytes()


def gsm_payloads(audio):
    command = [shutil.which("sox") or pytest.skip("needs sox"), "-t", "s16", "-r", "8000", "-", "-t", "gsm", "-"]
    return frames(subprocess.run(command, input=audio.tobytes(), capture_output=True, check=True).stdout, 33)


def snr_db(reference, audio):
    error = reference - audio.astype(float)
    return 10 * np.log10(np.square(reference, dtype=float).sum() / (np.square(error).sum() + 1e-9))


def snr_after_gaps_db(codec, payloads):
    """Of the packet after a lost one: with the decoder left as it was, and given the true audio to resync from."""
    whole = np.concatenate(list(map(codec.new_decoder(), payloads)))
    size, medians = len(whole) // len(payloads), []
    for resyncs in (False, True):
        decoder, scores = codec.new_decoder(), []
        for index, payload in enumerate(payloads[:-1]):
            if index % 10 == 8:
                continue
            if index % 10 == 9 and resyncs:
                start, stop = index * size - decoder.resync_samples, index * size + decoder.lookahead_samples
                decoder.resync(whole[start:stop], size, payload)
            scores.append(snr_db(whole[index * size :][:size], decoder(payload)))
        medians.append(np.median(scores[8::9]))
    return medians
