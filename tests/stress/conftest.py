import numpy as np
import pytest
import soundfile

from concealnet_data.audio.reading import bundled_speech


@pytest.fixture
def damaged():
    """Writes speech in which every tenth packet is silent."""

    def write(path, seconds=3):
        audio = np.resize(bundled_speech(), seconds * 16000)
        audio.reshape(-1, 320)[5::10] = 0
        with path.open("wb") as file:
            soundfile.write(file, audio, 16000, format=path.suffix[1:])
        return path

    return write
