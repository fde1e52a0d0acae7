"""The errors that a caller can cause, and so can mend."""

import sys

# These extras bring TensorFlow, LiteRT or onnxruntime. On a newer Python, pip says only that it finds no version.
_NEWEST_PYTHON = (3, 14)
_EXTRAS_THAT_LAG = {"litert", "onnx", "train", "export", "ethos-u", "bench", "wer", "dev"}


class ConcealNetError(Exception):
    """Base of every error whose message is meant for the user."""


class InputError(ConcealNetError, ValueError):
    """Audio, a file or an option that cannot be used."""


class ModelError(ConcealNetError, ValueError):
    """A model folder that is missing, damaged, incomplete or too new."""


class MissingExtraError(ConcealNetError, ImportError):
    """An optional dependency is not installed."""

    def __init__(self, needed_by: str, extra: str) -> None:
        super().__init__(needed_by, extra)

    def __str__(self) -> str:
        needed_by, extra = self.args
        needed = f"the '{extra}' extra"
        if sys.version_info[:2] > _NEWEST_PYTHON and _EXTRAS_THAT_LAG.intersection(extra.split(",")):
            needed += ", which needs Python {}.{} or older".format(*_NEWEST_PYTHON)
        return f'{needed_by} needs {needed}: in ConcealNet\'s source folder, run pip install ".[{extra}]"'
