"""What a call does to a voice, drawn at random."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import ndimage, signal

from concealnet import Concealer, load
from concealnet.dsp.pcm import MODEL_RATE, Floats
from concealnet.dsp.spectra import hann, mel_triangles
from concealnet.plc.concealer import play_through
from concealnet_data.audio.reading import resample
from concealnet_data.simulation.degrade import Audio, Surroundings, add_noise, landline, telephone
from concealnet_data.simulation.markov import MarkovLoss

_PACKET_SAMPLES = 320
_STAY_LOST, _STAY_RECEIVED = (0.1, 0.7), (0.8, 0.97)  # ranges of the loss chain's two chances
_SNR_DB = (5, 35)
_LANDLINE_ORDERS = (2, 11)
_COLOURED_SHARE = 0.25  # of the noises; the rest are recorded
_RESPONSE_POINTS, _RIPPLE_DB, _TILT_DB = 7, 3, (-4, 14)  # of a random microphone, on a logarithmic frequency axis
_SUPPRESSED_SHARE, _OVERSUBTRACTION, _LOG_SUPPRESSION_FLOOR = 0.8, 2.5, (-1.8, -0.7)
_HANGOVER_SLICES, _MUTED_SHARE, _LOG_CLOSED_GAIN = (3, 16), 0.3, (-2, -0.5)  # of a noise gate
_SUPPRESSION_WINDOW = 512
_EQUALIZER_BANDS, _EQUALIZER_RANGE_DB = mel_triangles(16, _SUPPRESSION_WINDOW // 2), 20


@cache
def _concealer() -> Concealer:
    return load("default")


def coloured_noise(samples: int, rng: np.random.Generator) -> Audio:
    """Anything from white to brown."""
    spectrum = np.fft.rfft(rng.standard_normal(samples + samples % 2))
    spectrum *= np.linspace(0.005, 1, len(spectrum)) ** -rng.random()
    return np.fft.irfft(spectrum)[:samples].astype(np.float32)


def _rerecorded(audio: Audio, rng: np.random.Generator) -> Audio:
    """As if by another microphone: with another frequency response, and mostly without the corpus's own background.

    Otherwise a model learns that any bright, clean recording is a raised voice.
    """
    spectra = signal.stft(audio, nperseg=_SUPPRESSION_WINDOW)[2]
    places = np.log1p(np.linspace(0, 30, len(spectra))) / np.log(31)
    ripple_db = np.interp(places, np.linspace(0, 1, _RESPONSE_POINTS), rng.normal(0, _RIPPLE_DB, _RESPONSE_POINTS))
    response_db = ripple_db + rng.uniform(*_TILT_DB) * (places - 0.4)
    gains = 10 ** (response_db[:, None] / 20)
    if rng.random() < _SUPPRESSED_SHARE:  # Spectral subtraction, of the mean of the quietest fifth of the frames.
        power = ndimage.uniform_filter(np.square(np.abs(spectra)), 3)
        background = power[:, power.sum(axis=0).argsort()[: power.shape[1] // 5]].mean(axis=1, keepdims=True)
        floor = 10 ** rng.uniform(*_LOG_SUPPRESSION_FLOOR)
        gains = gains * np.maximum(1 - _OVERSUBTRACTION * background / (power + 1e-20), floor)
    return np.asarray(signal.istft(spectra * gains.astype(np.float32))[1][: len(audio)], np.float32)


def _timbre_db(audio: Audio) -> Floats:
    """[bands]: the mean mel spectrum of the louder half of the frames."""
    frames = np.resize(audio, (max(len(audio) // _SUPPRESSION_WINDOW, 1), _SUPPRESSION_WINDOW))
    power = np.square(np.abs(np.fft.rfft(frames * hann(_SUPPRESSION_WINDOW))[:, 1:]))
    bands, energy = power @ _EQUALIZER_BANDS.T, power.sum(axis=1)
    return np.asarray(10 * np.log10(bands[energy >= np.median(energy)] + 1e-12).mean(axis=0))


def equalized_like(audio: Audio, reference: Audio) -> Audio:
    """Gives `audio` the long-term spectrum of `reference`."""
    difference = _timbre_db(reference) - _timbre_db(audio)
    gains_db = np.clip(difference - np.median(difference), -_EQUALIZER_RANGE_DB, _EQUALIZER_RANGE_DB) @ _EQUALIZER_BANDS
    taps = signal.firwin2(len(gains_db) - 1, np.linspace(0, 1, len(gains_db)), 10 ** (gains_db / 20))
    return np.asarray(signal.oaconvolve(audio, taps.astype(np.float32), "same"), np.float32)


def _gated(audio: Audio, speech: Floats, rng: np.random.Generator) -> Audio:
    """Lowers or mutes the pauses, as noise suppression and discontinuous transmission do."""
    is_open = np.convolve(speech, np.ones(rng.integers(*_HANGOVER_SLICES)))[1 : len(speech) + 1] > 0
    closed = 0 if rng.random() < _MUTED_SHARE else 10 ** rng.uniform(*_LOG_CLOSED_GAIN)
    gains = np.interp(np.linspace(0, len(speech), len(audio)), np.arange(len(speech)), np.where(is_open, 1, closed))
    return np.asarray(audio * gains, np.float32)


@dataclass(frozen=True)
class Augmentation:
    """`speed` and `gain_db` are the largest changes either way. The others are shares of the recordings."""

    speed: float = 0.0
    gain_db: float = 0.0
    microphone: float = 0.0
    noise: float = 0.0
    room: float = 0.0
    gate: float = 0.0
    landline: float = 0.0
    telephone: float = 0.0
    loss: float = 0.0
    equalize: float = 0.0  # this and `background` apply to the scenes of a call alone
    background: float = 0.0

    def voice(self, audio: Audio, rng: np.random.Generator) -> Audio:
        """As if from another speaker, which changes the length."""
        change = 1 + rng.uniform(-self.speed, self.speed)
        return resample(audio, round(MODEL_RATE * change, -2), MODEL_RATE) if self.speed else audio

    def channel(self, audio: Audio, speech: Floats, surroundings: Surroundings, rng: np.random.Generator) -> Audio:
        """`speech` is 1 or 0 for each of the equal slices of `audio`."""
        if rng.random() < self.microphone:
            audio = _rerecorded(audio, rng)
        if rng.random() < self.room:
            audio = surroundings.in_room(audio, rng)
        if rng.random() < self.noise:
            snr_db = rng.uniform(*_SNR_DB)
            if rng.random() < _COLOURED_SHARE:
                audio = add_noise(audio, coloured_noise(2 ** len(audio).bit_length(), rng)[: len(audio)], snr_db)
            else:
                audio = surroundings.with_noise(audio, snr_db, rng)
        if rng.random() < self.gate:
            audio = _gated(audio, speech, rng)
        if self.landline and rng.random() < self.landline:
            audio = landline(audio, int(rng.integers(*_LANDLINE_ORDERS)))
        gain = min(10 ** (rng.uniform(-self.gain_db, self.gain_db) / 20), 1 / (float(np.abs(audio).max()) + 1e-9))
        audio = audio * np.float32(gain)
        if rng.random() < self.telephone:
            audio = telephone(audio, companded=rng.random() < 0.5)
        if rng.random() < self.loss:
            chain = MarkovLoss(rng.uniform(*_STAY_LOST), rng.uniform(*_STAY_RECEIVED))
            audio = play_through(_concealer().stream(), audio, chain.samples(len(audio), _PACKET_SAMPLES, rng))
        return audio
