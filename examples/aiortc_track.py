"""An audio track for aiortc, which conceals the holes that lost packets leave in a remote track.

@connection.on("track")
def on_track(track):
    if track.kind == "audio":
        recorder.addTrack(ConcealedTrack(track))
"""

import numpy as np
from aiortc import MediaStreamTrack
from av import AudioFrame

import concealnet

model = concealnet.load()


class ConcealedTrack(MediaStreamTrack):
    """Gives mono frames that follow each other exactly. The frame after a hole starts with the concealed audio."""

    kind = "audio"

    def __init__(self, source):
        super().__init__()
        self._source, self._stream, self._pts = source, None, 0

    async def recv(self):
        audio = []
        while not len(audio):  # `push` returns nothing for a frame that repeats or comes late.
            frame = await self._source.recv()
            self._stream = self._stream or model.stream(frame.sample_rate)
            mono = frame.to_ndarray().reshape(frame.samples, -1).mean(axis=1).astype(np.int16)
            audio = self._stream.push(mono, frame.pts)
        concealed = AudioFrame.from_ndarray(audio[None], format="s16", layout="mono")
        concealed.sample_rate, concealed.time_base, concealed.pts = frame.sample_rate, frame.time_base, self._pts
        self._pts += len(audio)
        return concealed
