import numpy as np
import pytest

import concealnet
from backends import load_or_skip
from concealnet.nn.backends import BACKENDS
from concealnet_data.audio.reading import bundled_speech


@pytest.fixture(scope="session")
def speech():
    return bundled_speech()


@pytest.fixture(scope="session")
def pcm(speech):
    return np.rint(speech * 32768).astype(np.int16)


@pytest.fixture(scope="session", params=["default", "lstm"])
def name(request):
    return request.param


@pytest.fixture(scope="session", params=BACKENDS)
def model(request, name):
    """Each shipped concealer on each backend."""
    return load_or_skip(name, request.param)


@pytest.fixture(scope="session")
def fastest(name):
    return concealnet.load(name)


@pytest.fixture(scope="session")
def default():
    return concealnet.load()
