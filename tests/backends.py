import pytest

import concealnet
from concealnet.nn.backends.native import has_library
from concealnet.nn.folder import open_folder


def load_or_skip(name, backend):
    if backend == "native" and not has_library(open_folder(name)):
        pytest.skip("the native libraries are not built: python -m concealnet_export.c.native")
    return concealnet.load(name, backend)
