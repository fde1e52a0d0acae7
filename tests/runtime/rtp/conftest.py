import pytest

import concealnet


@pytest.fixture(scope="session")
def model():
    return concealnet.load()
