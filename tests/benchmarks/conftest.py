import numpy as np
import pytest

from concealnet_benchmarks.harness.call import Call, as_pcm
from concealnet_data.audio.reading import bundled_speech


@pytest.fixture(scope="session")
def pcm():
    """Two seconds of speech, which end part way through a packet."""
    return as_pcm(bundled_speech()[:32050])


@pytest.fixture
def lossy_call(pcm):
    return Call(pcm, 16000, 20, np.isin(np.arange(101), [10, 30, 31, 32, 50, 100]))
