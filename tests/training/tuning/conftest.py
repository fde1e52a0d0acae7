import numpy as np
import pytest
import soundfile

from concealnet_data.audio.reading import bundled_speech

RECIPE = """
cell = "lstm"
config = { lstm_units = [8], dense_units = 8 }
[[stages]]
objective = "next_frame"
steps = 6
batch_size = 2
learning_rate = 0.01
options = { segment_seconds = 0.05, dropout = 0.0 }
"""


@pytest.fixture
def speech(tmp_path):
    folder = tmp_path / "speech"
    folder.mkdir()
    for index, part in enumerate(np.array_split(bundled_speech(), 3)):
        soundfile.write(folder / f"{index}.wav", part, 16000)
    return folder


@pytest.fixture
def recipe(tmp_path):
    path = tmp_path / "tiny.toml"
    path.write_text(RECIPE)
    return path
