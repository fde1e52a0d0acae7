import numpy as np
import pytest
import soundfile

from concealnet.errors import InputError
from concealnet_data.audio.reading import bundled_speech, find_audio, read_mono


def tone(sample_rate):
    return np.sin(2 * np.pi * 440 * np.arange(sample_rate) / sample_rate)


def test_channels_are_mixed_and_resampled_in_step(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.outer(tone(44100), [0.6, 0.2]), 44100)
    np.testing.assert_allclose(read_mono(tmp_path / "a.wav")[200:-200], 0.4 * tone(16000)[200:-200], atol=1e-3)


def test_a_stretch_can_be_read(tmp_path):
    soundfile.write(tmp_path / "a.flac", tone(16000) / 2, 16000)
    stretch = read_mono(tmp_path / "a.flac", start_seconds=0.51, seconds=0.1)
    np.testing.assert_array_equal(stretch, read_mono(tmp_path / "a.flac")[8160:9760])


@pytest.mark.parametrize(
    ("name", "message"), [("none.wav", "no such file"), ("text.wav", "cannot be read as audio"), ("nan.wav", "NaN")]
)
def test_a_bad_file_is_named(tmp_path, name, message):
    (tmp_path / "text.wav").write_text("not audio")
    soundfile.write(tmp_path / "nan.wav", [0, np.nan], 16000, "FLOAT")
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read_mono(tmp_path / name)


def test_hidden_files_and_other_kinds_are_passed_over(tmp_path):
    for name in ("b/x.WAV", "a.flac", "._a.flac", ".cache/y.wav", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_audio(tmp_path) == [tmp_path / "a.flac", tmp_path / "b/x.WAV"]


def test_the_bundled_clip_is_some_seconds_of_sound():
    speech = bundled_speech()
    assert 5 < len(speech) / 16000 < 15
    assert 0.1 < np.abs(speech).max() <= 1


@pytest.mark.parametrize("start", [0, 4000])
def test_a_stretch_can_be_read_from_a_file_that_cannot_seek(tmp_path, start):
    soundfile.write(tmp_path / "a.wav", tone(8000) / 2, 8000, "GSM610")
    stretch = read_mono(tmp_path / "a.wav", 8000, start / 8000, seconds=30)
    np.testing.assert_array_equal(stretch, read_mono(tmp_path / "a.wav", 8000)[start:])


def test_a_folder_is_not_called_missing(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        read_mono(tmp_path)
