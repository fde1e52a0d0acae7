"""Finds and measures every stretch that might be a gap: the level falls at once, stays low, and rises at once."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from concealnet.dsp.pcm import INT16_SCALE
from concealnet_data.tables.traces import spans_of

Doubles = NDArray[np.floating]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]
Dips = NDArray[np.void]

_SPECTRUM_MS, _SPECTRUM_RATE, _BINS = 28, 8000, 64  # Bins of 36 Hz resolve a voice's harmonics, up to 2.3 kHz.
_DIP = np.dtype(
    [
        ("start", "f8"),  # in ms; the fields from `before` to `tonality` are in dB
        ("stop", "f8"),
        ("exact", "?"),  # digital silence, as against a dip in the level
        ("before", "f4"),  # the levels on its sides
        ("after", "f4"),
        ("step", "f4"),  # from a side to just inside, at the edge where that is less
        ("fade", "f4"),  # from a side to the edge itself, at the edge where that is more
        ("depth", "f4"),  # from the weaker side to the middle
        ("tonality", "f4"),  # how well the sound on each side predicts itself, on the side where that is worse
        ("spectra", "f2", (2, _BINS)),  # of its sides; each has a mean of 0 and a norm of 1
    ]
)
_MIN_EXACT_MS, _MIN_BLURRED_MS, _MAX_MS = 4, 8, 405  # Longer is a mute.
MARGIN_MS = _MAX_MS + 45  # the audio on each side of a dip's start that measuring it needs
SILENT_DB = -100.0  # Levels go no lower. It is just below 16-bit dither.
_SILENT_POWER = 10 ** (SILENT_DB / 10)
_SILENT_SAMPLE = 8 / INT16_SCALE  # A-law has no zero.

_CELL_MS = 0.5
_SIDE_MS = 8  # about a pitch period
_EDGE_MS, _INSIDE_MS = 1.5, 5
_BLUR_MS = 1  # the strongest ringing of a resampler or a codec
_MIN_STEP_DB = 9
_FULL_STEP_DB = 22  # A deeper step counts for no more, or an edge would be placed where its ringing ends.
_RISES_PER_FALL = 4  # A codec's echo comes and goes in stages, so the first rise need not be the dip's end.
_PREDICTED_MS, _PREDICTED_RATE, _PREDICTOR_TAPS = 18, 4000, 8


class Envelope:
    """Levels in dB, of stretches of whole cells. They leave out the mean, as a high-pass filter's tail fills gaps."""

    def __init__(self, audio: Doubles, sample_rate: int) -> None:
        self.sample_rate, self.cell = sample_rate, max(round(sample_rate * _CELL_MS / 1000), 1)
        self.cell_ms = 1000 * self.cell / sample_rate
        cells = audio[: len(audio) // self.cell * self.cell].reshape(-1, self.cell)
        self._totals = np.zeros((2, len(cells) + 1))  # of the cells' means, and of their mean squares
        np.cumsum([cells @ np.ones(self.cell), np.einsum("ij,ij->i", cells, cells)], axis=1, out=self._totals[:, 1:])
        self._totals /= self.cell

    def cells(self, ms: float) -> int:
        return max(round(ms / self.cell_ms), 1)

    def between(self, starts: Indices, stops: Indices) -> Doubles:
        totals = self._totals.take(stops, 1, mode="clip") - self._totals.take(starts, 1, mode="clip")
        return _decibels(totals / np.maximum(stops - starts, 1))

    def sliding(self, cells: int) -> Doubles:
        """The level of a window of `cells`, for each cell at which it can start."""
        return _decibels((self._totals[:, cells:] - self._totals[:, :-cells]) / cells)


def _decibels(moments: Doubles) -> Doubles:
    levels: Doubles = 10 * np.log10(np.maximum(moments[1] - np.square(moments[0]), _SILENT_POWER).astype(np.float32))
    return levels


def lengths_of(dips: Dips) -> Doubles:
    lengths: Doubles = dips["stop"] - dips["start"]
    return lengths


def find_dips(audio: Doubles, envelope: Envelope) -> Dips:
    """All dips, with their measures. They overlap where falls and rises can be paired in several ways."""
    rate, cell = envelope.sample_rate, envelope.cell
    exact = _digital_silences(audio, rate)
    falls, rises = _paired_edges(envelope).T * cell
    blurred = np.column_stack([_change_points(audio, falls, 1, rate), _change_points(audio, rises, -1, rate)])
    spans = np.concatenate([exact, blurred[blurred[:, 0] < blurred[:, 1]]])
    first, last = -(-spans[:, 0] // cell), spans[:, 1] // cell
    side, edge, inside, blur = map(envelope.cells, (_SIDE_MS, _EDGE_MS, _INSIDE_MS, _BLUR_MS))
    level, quarter = envelope.between, (last - first) // 4
    before, after = level(first - side, first), level(last, last + side)

    dips: Dips = np.zeros(len(spans), _DIP)
    dips["start"], dips["stop"] = spans.T * (1000 / rate)
    dips["exact"][: len(exact)] = True
    dips["before"], dips["after"] = before, after
    dips["step"] = np.minimum(
        before - level(first + blur, np.minimum(first + blur + inside, last)),
        after - level(np.maximum(last - blur - inside, first), last - blur),
    )
    dips["fade"] = np.maximum(before - level(first - edge, first), after - level(last, last + edge))
    dips["depth"] = np.minimum(before, after) - level(first + quarter, last - quarter)
    kept = dips["exact"] | (dips["depth"] >= _MIN_STEP_DB)
    dips = dips.compress(kept)
    dips["tonality"] = _prediction_gains(_sides(audio, spans[kept], rate, _PREDICTED_MS, _PREDICTED_RATE)).min(axis=1)
    dips["spectra"] = _spectra(_sides(audio, spans[kept], rate, _SPECTRUM_MS, _SPECTRUM_RATE))
    return dips


def _digital_silences(audio: Doubles, sample_rate: int) -> Indices:
    """[runs, 2] of one silent value, apart from a lead-in and a tail."""
    spans = spans_of(audio[1:] == audio[:-1])
    spans[:, 1] += 1
    starts, stops = spans.T
    ms = (stops - starts) * 1000 / sample_rate
    sized = (ms >= _MIN_EXACT_MS) & (ms <= _MAX_MS) & (starts > 0) & (stops < len(audio))
    silences: Indices = spans[sized & (np.abs(audio[starts]) <= _SILENT_SAMPLE)]
    return silences


def _paired_edges(envelope: Envelope) -> Indices:
    """[dips, 2] in cells: a fall, and a later rise, with nothing loud between them."""
    side, edge, inside, blur = map(envelope.cells, (_SIDE_MS, _EDGE_MS, _INSIDE_MS, _BLUR_MS))
    sides, edges, insides = map(envelope.sliding, (side, edge, inside))

    def at(levels: Doubles, offset: int) -> Doubles:
        """For each cell that has a whole side on both hands, the level from `offset` cells after it."""
        return levels[side + offset :][: max(len(sides) - side, 0)]

    falls = side + _sharpest(at(sides, -side), at(edges, -edge), at(insides, 0), at(insides, blur), 2 * edge)
    rises = side + _sharpest(at(sides, 0), at(edges, 0), at(insides, -inside), at(insides, -inside - blur), 2 * edge)
    following = np.searchsorted(rises, falls + envelope.cells(_MIN_BLURRED_MS))[:, None] + np.arange(_RISES_PER_FALL)
    exist = following < len(rises)
    pairs = np.column_stack([falls[exist.nonzero()[0]], rises[following[exist]]])
    pairs = pairs[pairs[:, 1] - pairs[:, 0] <= envelope.cells(_MAX_MS)]
    starts, stops = pairs.T
    # A codec's echo follows the nearer side's level, so each half is held against its own side.
    halves = np.column_stack([starts + blur, (starts + stops - inside) // 2, stops - blur - inside + 1])
    loudest = np.maximum.reduceat(insides, halves.ravel()).reshape(-1, 3)[:, :2]
    quiet: Indices = pairs[(loudest <= sides[np.column_stack([starts - side, stops])] - _MIN_STEP_DB).all(axis=1)]
    return quiet


def _sharpest(side: Doubles, edge: Doubles, inside: Doubles, past_blur: Doubles, reach: int) -> Indices:
    """Where the step from the side is large, and the edge is sharper than anywhere within `reach`."""
    sharpness = edge - np.maximum(inside, side - _FULL_STEP_DB)
    places = np.flatnonzero((side - past_blur >= _MIN_STEP_DB) & (sharpness >= _MIN_STEP_DB / 2))
    around = sharpness.take(places[:, None] + np.arange(-reach, reach + 1), mode="clip")
    sharpest: Indices = places[around.argmax(axis=1) == reach]
    return sharpest


def _change_points(audio: Doubles, edges: Indices, inwards: int, sample_rate: int) -> Indices:
    """Moves each edge to the sample where a change from the side's variance to the dip's is likeliest."""
    reach = round(_INSIDE_MS * sample_rate / 1000)
    samples = audio.take(edges[:, None] - (inwards < 0) + inwards * np.arange(-reach, reach), mode="clip")
    inside = samples[:, -reach // 2 :]
    power = np.square(samples - inside.mean(axis=1, keepdims=True))
    loud = power[:, :reach].mean(axis=1, keepdims=True) + _SILENT_POWER
    quiet = np.clip(inside.var(axis=1, keepdims=True), loud * 10 ** (-_FULL_STEP_DB / 10), loud / 4)
    log_likelihoods = np.cumsum(power * (1 / quiet - 1 / loud) - np.log(loud / quiet), axis=1)
    moved: Indices = edges + inwards * (log_likelihoods.argmax(axis=1) + 1 - reach)
    return moved


def _sides(audio: Doubles, spans: Indices, sample_rate: int, ms: int, rate: int) -> Doubles:
    """[spans, 2, samples]: `ms` outwards from each edge, at about `rate`. Aliasing leaves a tone a tone."""
    offsets = max(round(sample_rate / rate), 1) * (_BLUR_MS * rate // 1000 + np.arange(ms * rate // 1000))
    sides: Doubles = audio.take(spans[:, :, None] + np.stack([-offsets, offsets]), mode="clip")
    return sides


def _prediction_gains(sounds: Doubles) -> Doubles:
    """The gain in dB of linear prediction with taps 1 ms apart. It is high for steady tones, and low for speech."""
    spacing, identity = _PREDICTED_RATE // 1000, np.eye(_PREDICTOR_TAPS + 1)
    rows = sliding_window_view(sounds, _PREDICTOR_TAPS * spacing + 1, axis=-1)[..., ::spacing].copy()
    covariances = rows.swapaxes(-1, -2) @ rows
    power = np.trace(covariances, axis1=-2, axis2=-1) / len(identity) + _SILENT_POWER
    covariances += (1e-6 * power + _SILENT_POWER)[..., None, None] * identity
    # The inverse's last element is one over the least error of predicting the last tap from the others.
    gains: Doubles = 10 * np.log10(power * np.linalg.inv(covariances)[..., -1, -1])
    return gains


def _spectra(sounds: Doubles) -> Doubles:
    magnitudes = np.abs(np.fft.rfft(sounds * np.hanning(sounds.shape[-1]))[..., 2 : 2 + _BINS])  # above any offset
    magnitudes -= magnitudes.mean(axis=-1, keepdims=True)
    spectra: Doubles = magnitudes / (np.linalg.norm(magnitudes, axis=-1, keepdims=True) + _SILENT_POWER)
    return spectra


def likeness(first: Doubles, second: Doubles) -> Doubles:
    """The correlation of spectra, each [dips, bins]."""
    correlations: Doubles = np.einsum("ij,ij->i", first, second, dtype=np.float32)
    return correlations


def likeness_across(dips: Dips) -> Doubles:
    return likeness(dips["spectra"][:, 0], dips["spectra"][:, 1])
