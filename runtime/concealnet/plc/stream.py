"""One call's state: passes received audio through, and fills what is lost."""

import operator
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..dsp.pcm import INT16, INT16_SCALE, Floats, Samples, as_float32, check_length, check_out, check_samples
from ..errors import InputError
from ..nn.ops import NUMPY
from .arithmetic.joins import cross_faded
from .arithmetic.levels import saturated
from .gap import Gap
from .synthesizer import Synthesizer
from .timestamps import MAX_LOSS_MS, Timestamps

BLOCK_SAMPLES = 2048  # longer calls are cut up, so that the buffer stays small


@dataclass(frozen=True)
class StreamStats:
    received_samples: int
    concealed_samples: int
    gaps: int


class Stream:
    """Made by `Concealer.stream`. One thread at a time may use it."""

    def __init__(self, synthesizer: Synthesizer, sample_rate: int, delay_samples: int) -> None:
        self._synthesizer = synthesizer
        self._sample_rate = sample_rate
        self._delay = delay_samples
        self._kept = synthesizer.history_samples + delay_samples
        self.reset()

    @property
    def sample_rate(self) -> int:
        return self._sample_rate

    @property
    def delay_samples(self) -> int:
        """How late the output is."""
        return self._delay

    @property
    def stats(self) -> StreamStats:
        return StreamStats(self._received_samples, self._concealed_samples, self._gap_count)

    def reset(self) -> None:
        """Makes this equal to a new stream."""
        self._received_samples = self._concealed_samples = self._gap_count = 0
        self._dtype: np.dtype[Any] | None = None
        self._timestamps = Timestamps(self._sample_rate)
        self._forget_audio()

    def process(self, audio: Samples, out: Samples | None = None) -> Samples:
        """Takes received audio (1-D int16, or floats within about +-1), and returns as many samples of its type."""
        check_samples(audio)
        length = len(audio)
        if out is None:
            out = np.array(audio)
        else:
            check_out(out, length, audio.dtype)
            out[...] = audio
        self._dtype = audio.dtype
        self._received_samples += length
        if length <= BLOCK_SAMPLES:
            self._receive(out)
        else:
            for start in range(0, length, BLOCK_SAMPLES):
                self._receive(out[start : start + BLOCK_SAMPLES])
        return out

    def conceal(
        self, n: int | np.integer[Any], out: Samples | None = None, next_packet: Samples | None = None
    ) -> Samples:
        """Returns `n` samples in place of lost ones, of the type last seen.

        Pass `next_packet` if the audio right after these `n` samples has arrived already: the gap is then concealed
        from both sides, with no added delay. Hand that packet to `process` afterwards, as usual.
        """
        n = operator.index(n)
        if next_packet is not None:
            check_samples(next_packet, "next_packet")
        if out is None:
            check_length(n, self._sample_rate, "conceal")
            out = np.empty(n, np.float32 if self._dtype is None else self._dtype)
        else:
            check_out(out, n, self._dtype)
        if n:
            self._concealed_samples += n
            self._fill(out, next_packet)
        return out

    def push(self, pcm: Samples, timestamp: int | np.integer[Any]) -> Samples:
        """Returns the concealed gap before `pcm`, if its timestamp shows one, and then `pcm`.

        `timestamp` counts samples at the stream's rate, from any origin. What repeats or comes late is dropped. After
        a hole of more than 10 s, or a step back of more than 1 s to audio not yet heard, the timeline starts afresh.
        Timestamps may jitter or be rounded. If they stand still, count too slowly or run backwards: `InputError`.
        """
        check_samples(pcm, "pcm")
        try:
            timestamp = operator.index(timestamp)
        except TypeError:
            raise TypeError(f"timestamp must be an integer that counts samples, not {timestamp!r:.40}") from None
        if not len(pcm):
            return pcm.copy()
        frame = timestamp, len(pcm), pcm.tobytes()
        missing, repeated = self._timestamps.place(frame, self._received_samples + self._concealed_samples)
        if not missing:
            return self.process(pcm[repeated:] if repeated else pcm)
        out = np.empty(missing + len(pcm), pcm.dtype)
        self._dtype = pcm.dtype
        self.conceal(missing, out[:missing], pcm if missing * 1000 <= MAX_LOSS_MS * self._sample_rate else None)
        self.process(pcm, out[missing:])
        return out

    def extrapolation(self, n: int) -> Samples:
        """The first `n` samples of the open gap as concealed from one side, or of a gap that would start now.

        Changes no later output. It is for codecs that put their decoder's state right, on a stream without look-ahead.
        """
        if self._delay:
            raise InputError("a stream with look-ahead has no extrapolation to show")
        gap = self._gaps[-1] if self._gaps else self._foreseen_gap()
        out = np.empty(n, np.float32 if self._dtype is None else self._dtype)
        _hand_out(gap.forward.read(0, n), out)
        return out

    def flush(self) -> Samples:
        """Returns the `delay_samples` that look-ahead still holds back. Audio after that starts afresh."""
        out = np.empty(self._delay, np.float32 if self._dtype is None else self._dtype)
        if self._delay:
            self._emit(out)
            self._forget_audio()
        return out

    def _forget_audio(self) -> None:
        # float64, on the int16 scale, holds every sample type exactly. Positions count from the first sample, and the
        # buffer starts at _origin.
        self._buffer = np.zeros(self._kept + BLOCK_SAMPLES)
        self._origin = -self._kept
        self._has_floats = False  # which may lie beyond int16's range
        self._written = 0
        self._rendered = -self._delay
        self._gaps: deque[Gap] = deque()
        self._overlap_tail: Floats | None = None
        self._overlap_tail_start = 0
        self._foreseen: Gap | None = None
        self._predictor = self._synthesizer.new_predictor()

    def _span(self, start: int, stop: int) -> Floats:
        return self._buffer[start - self._origin : stop - self._origin]

    def _append(self, length: int) -> Floats:
        start = self._written - self._origin
        if start + length > len(self._buffer):
            self._buffer[: self._kept] = self._buffer[start - self._kept : start]
            self._origin, start = self._written - self._kept, self._kept
        self._written += length
        return self._buffer[start : start + length]

    def _open_gap(self) -> Gap:
        gaps = self._gaps
        if not gaps or gaps[-1].end != self._written:
            self._gap_count += 1
        elif gaps[-1].next_packet is None:  # Otherwise it has been closed, even though that packet never came.
            return gaps[-1]
        gaps.append(Gap(self._written, self._synthesizer))
        return gaps[-1]

    def _receive(self, audio: Samples) -> None:
        """Turns `audio` into what is to be played, in place."""
        stored = self._append(len(audio))
        stored[:] = audio
        if audio.dtype != INT16:
            stored *= INT16_SCALE
            self._has_floats = True
        if self._delay or self._gaps or self._overlap_tail is not None:
            self._emit(audio)
            return
        if self._predictor:
            self._predictor.update(stored)
        self._rendered = self._written

    def _fill(self, out: Samples, next_packet: Samples | None) -> None:
        gap = self._open_gap()
        gap.end += len(out)
        if next_packet is not None and len(next_packet):
            gap.next_packet = as_float32(next_packet[: self._synthesizer.history_samples]) * INT16_SCALE
        elif not self._delay and len(out) <= BLOCK_SAMPLES and len(self._gaps) == 1:
            # The usual lost packet, without the bookkeeping that revisions need.
            if self._written == gap.start:
                self._begin(gap)
            concealed = gap.read(self._written, gap.end)
            self._append(len(out))[:] = concealed
            self._rendered = gap.end
            _hand_out(concealed, out)
            return
        for start in range(0, len(out), BLOCK_SAMPLES):
            block = out[start : start + BLOCK_SAMPLES]
            self._append(len(block))
            self._emit(block)

    def _emit(self, out: Samples) -> None:
        """Finishes the next `len(out)` samples in the buffer, and hands them out."""
        start = self._rendered
        until = start + len(out)
        while self._rendered < until:
            gap = self._gaps[0] if self._gaps else None
            if gap is None or self._rendered < gap.start:
                self._render_received(min(until, gap.start) if gap else until)
            elif self._rendered < gap.end:
                self._render_lost(gap, min(until, gap.end))
            else:
                self._close(gap)
        finished = self._span(start, until)
        if self._has_floats and out.dtype == INT16:
            finished = saturated(NUMPY, finished)
        _hand_out(finished, out)

    def _render_received(self, stop: int) -> None:
        received = self._span(self._rendered, stop)
        if self._predictor:
            self._predictor.update(received[max(-self._rendered, 0) :])
        if self._overlap_tail is not None:
            done = self._rendered - self._overlap_tail_start
            concealed = self._overlap_tail[done : done + len(received)]
            ramp = self._synthesizer.cross_fade[done : done + len(concealed)]
            blended = cross_faded(concealed, received[: len(concealed)], ramp)
            received[: len(concealed)] = saturated(NUMPY, blended) if self._has_floats else blended
            if done + len(concealed) == len(self._overlap_tail):
                self._overlap_tail = None
        self._rendered = stop

    def _begin(self, gap: Gap) -> None:
        self._overlap_tail = None
        foreseen = self._foreseen_gap()
        gap.past, gap.forward = foreseen.past, foreseen.forward

    def _foreseen_gap(self) -> Gap:
        """A gap that starts at the next sample to be finished. Its extrapolation is made once."""
        gap = self._foreseen
        if gap is None or gap.start != self._rendered:
            gap = self._foreseen = Gap(self._rendered, self._synthesizer)
            gap.past = self._span(gap.start - self._synthesizer.history_samples, gap.start).astype(np.float32)
            gap.forward = self._synthesizer.extrapolation(gap.past, self._predictor)
        return gap

    def _render_lost(self, gap: Gap, stop: int) -> None:
        position = self._rendered
        if position == gap.start:
            self._begin(gap)
        if self._delay or gap.next_packet is not None:
            if gap.revision_due(position, self._delay) == position:
                future = self._future(gap, position) if gap.next_packet is None else gap.next_packet
                gap.revise(position, self._span(position - self._synthesizer.history_samples, position), future)
            stop = min(stop, gap.revision_due(position, self._delay))
        self._span(position, stop)[:] = gap.read(position, stop)
        self._rendered = stop

    def _future(self, gap: Gap, position: int) -> Floats:
        """The audio after `gap` that has arrived when `position` is due, even if fed one sample at a time."""
        arrived = min(position + self._delay + 1, self._gaps[1].start if len(self._gaps) > 1 else self._written)
        return self._span(gap.end, arrived)

    def _close(self, gap: Gap) -> None:
        self._gaps.popleft()
        self._overlap_tail, self._overlap_tail_start = gap.overlap_tail(), gap.end
        if self._predictor:
            self._predictor.skip(gap.end - gap.start)


def _hand_out(samples: Floats, out: Samples) -> None:
    out[:] = np.rint(samples) if out.dtype == INT16 else samples * (1 / INT16_SCALE)
