import librosa
import numpy as np
import parselmouth
import pytest
from parselmouth.praat import call
from scipy.signal import lfilter

from concealnet.descriptors.extractor import BLOCK_SAMPLES, NAMES, NARROWBAND_HZ, WIDEBAND_HZ, DescriptorExtractor
from concealnet.dsp.spectra import hann
from concealnet_data.audio.reading import bundled_speech
from concealnet_data.simulation.degrade import telephone

SPEECH = bundled_speech()[: 15 * BLOCK_SAMPLES]
CENTRES = (np.arange(300) * 320 - 160) / 16000


def described(audio, bandwidth_hz=WIDEBAND_HZ):
    extractor = DescriptorExtractor(bandwidth_hz)
    frames = np.concatenate([extractor.frames(block) for block in audio.reshape(-1, BLOCK_SAMPLES)])
    return dict(zip(NAMES, frames.T, strict=True))


@pytest.fixture(scope="module")
def ours():
    return described(SPEECH)


def vowel(jitter=0.0, shimmer=0.0, noise=0.0):
    """Pulses at about 125 Hz through three resonances, after a pause."""
    rng, times = np.random.default_rng(0), np.arange(5 * BLOCK_SAMPLES)
    starts = 1600 + np.cumsum(128 * (1 + jitter * rng.standard_normal(245)))
    audio = np.exp(-0.5 * ((times[:, None] - starts) / 1.5) ** 2) @ (1 + shimmer * rng.standard_normal(245))
    for hertz in (600, 1300, 2600):
        audio = lfilter([1], [1, -2 * 0.96 * np.cos(2 * np.pi * hertz / 16000), 0.96**2], audio)
    return 0.1 * (audio / audio.std() + (1e-4 + noise * (times > 1600)) * rng.standard_normal(len(times)))


@pytest.mark.slow  # librosa compiles for a minute on first use.
def test_mfccs_equal_librosas(ours):
    spectra = np.abs(librosa.stft(SPEECH[224:], n_fft=512, hop_length=320, window=hann(512), center=False)) ** 2
    mels = librosa.filters.mel(sr=16000, n_fft=512, n_mels=26, htk=True, norm=None) @ spectra
    expected = librosa.feature.mfcc(S=librosa.power_to_db(mels, top_db=None), n_mfcc=13)
    np.testing.assert_allclose([ours[f"mfcc{index}"][2:] for index in range(13)], expected[:, :298], atol=0.01)


def test_pitch_and_formants_agree_with_praat(ours):
    sound = parselmouth.Sound(SPEECH.astype(float), 16000)
    pitch, formants = sound.to_pitch_ac(pitch_floor=60), sound.to_formant_burg()
    hertz = np.array([pitch.get_value_at_time(time) for time in CENTRES])
    assert np.mean(np.isfinite(hertz) == ours["voiced"]) > 0.9
    errors = np.abs(12 * np.log2(hertz / 27.5) - ours["pitch_semitones"])
    assert np.nanmedian(errors) < 0.05
    assert np.nanpercentile(errors, 97) < 1
    for number in (1, 2, 3):
        theirs = np.array([formants.get_value_at_time(number, time) for time in CENTRES])
        assert np.nanmedian(np.abs(theirs / ours[f"formant{number}_hz"] - 1)) < 0.02


@pytest.mark.parametrize("size", [1, 3])
def test_jitter_shimmer_and_harmonicity_agree_with_praat(size):
    audio = vowel(jitter=0.004 * size, shimmer=0.025 * size)
    sound, frames = parselmouth.Sound(audio, 16000), described(audio)
    pulses = call(sound, "To PointProcess (periodic, cc)", 60, 600)
    jitter = call(pulses, "Get jitter (local)", 0, 0, 1e-4, 0.02, 1.3)
    shimmer = call([sound, pulses], "Get shimmer (local_dB)", 0, 0, 1e-4, 0.02, 1.3, 1.6)
    assert np.nanmean(frames["jitter"][10:]) == pytest.approx(jitter, rel=0.25)
    assert np.nanmean(frames["shimmer_db"][10:]) == pytest.approx(shimmer, rel=0.2)
    audio = vowel(noise=0.1 * size)
    harmonicity = call(parselmouth.Sound(audio, 16000).to_harmonicity_cc(), "Get mean", 0.3, 1.8)
    assert np.nanmean(described(audio)["harmonicity_db"][10:]) == pytest.approx(harmonicity, abs=1.5)


def test_descriptors_within_the_telephone_band_do_not_hear_a_line():
    def largest_shift(hertz):
        clean, narrow = (np.array(list(described(x, hertz).values())) for x in (SPEECH, telephone(SPEECH, False)))
        return np.abs(np.nanmean(narrow - clean, axis=1) / np.nanstd(clean, axis=1)).max()

    assert largest_shift(NARROWBAND_HZ) < 0.2
    assert largest_shift(WIDEBAND_HZ) > 1


def test_spectral_descriptors_follow_level_and_tilt(ours):
    np.testing.assert_allclose(described(SPEECH / 8)["loudness"], ours["loudness"] / 4, rtol=1e-4)
    brighter = described(lfilter([1, -0.95], [1], SPEECH))
    for name, sign in {"alpha_ratio_db": -1, "hammarberg_index_db": -1, "slope_0_500": 1, "slope_500_1500": 1}.items():
        assert sign * np.median(brighter[name] - ours[name]) > 5
    assert np.median(described(vowel())["flux"]) < np.median(ours["flux"])


@pytest.mark.parametrize("value", [0, 0.5, 1e-30])
def test_silence_gives_finite_unvoiced_blocks(value):
    means = DescriptorExtractor().means(np.full(BLOCK_SAMPLES, value, np.float32))
    assert np.isfinite(means).all()
    assert means[NAMES.index("voiced")] == 0
