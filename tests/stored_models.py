"""What a program gets from a model, by documented names alone, so that any release can be asked the same."""

from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import resample_poly

from concealnet_cli.main import main
from rated_speech import label_rows, voice, write_rows

RELEASES = Path(__file__).parent / "releases"
SPEECH_FILE = Path(__file__).parents[1] / "data/concealnet_data/audio/speech.flac"
LOST = np.isin(np.arange(32), [6, 10, 11, 12, 14, *range(20, 28)])  # of 20 ms packets


def run(*arguments):
    assert main(list(map(str, arguments))) == 0


def speech(rate=16000):
    return resample_poly(soundfile.read(SPEECH_FILE)[0], rate, 16000).astype(np.float32)


def write_speakers(folder):
    folder.mkdir()
    for index, part in enumerate(np.array_split(speech(), 4)):
        soundfile.write(folder / f"{index}.wav", part, 16000)
    return folder


def concealed(model, rate):
    """What each way of using a concealer changes in a call, in steps of 16-bit audio."""
    size = rate // 50
    packets = np.rint(speech(rate)[rate // 2 :][: len(LOST) * size] * 32767).astype(np.int16).reshape(-1, size)
    arrivals = [None if lost else packet for packet, lost in zip(packets, LOST, strict=True)]

    def streamed(lookahead_ms=0, next_packet=False):
        stream = model.stream(rate, lookahead_ms=lookahead_ms)
        played = [
            stream.conceal(size, next_packet=following if next_packet else None)
            if packet is None
            else stream.process(packet)
            for packet, following in zip(arrivals, [*arrivals[1:], None], strict=True)
        ]
        return np.concatenate([*played, stream.flush()])[stream.delay_samples :]

    played = {
        "one-sided": streamed(),
        "look-ahead": streamed(lookahead_ms=20),
        "next_packet": streamed(next_packet=True),
        "repair": model.repair(packets.ravel(), np.repeat(LOST, size), rate),
    }
    return {way: audio - (packets * ~LOST[:, None]).ravel() for way, audio in played.items()}


def results(model, rate):
    """By name. An end-to-end model takes 16 kHz alone."""
    if model.manifest["kind"] == "concealer":
        return concealed(model, rate)
    if model.manifest["kind"] == "end-to-end":
        lost = np.repeat(LOST, 320)
        audio, readings = model.run(speech()[8000:][: len(lost)], lost)
        return {"gaps": audio[lost], "readings": readings}
    readings = model.track(resample_poly(voice(8, seed=5), rate, 16000).astype(np.float32), rate)
    return {"readings": np.array([(each.time, each.arousal, each.valence, each.speech) for each in readings])}


def write_features(path, seconds, seed):
    """As another tool would give them: the labels themselves, and a feature that is noise."""
    rows = label_rows(seconds, seed=seed)
    return write_rows(path, np.column_stack([rows, np.sin(rows[:, 0] * 99)]), "frameTime;a;b;c", ";")
