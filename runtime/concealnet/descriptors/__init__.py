"""A personal profile's acoustic features."""

from .extractor import BLOCK_SAMPLES, NAMES, Describer

__all__ = ["BLOCK_SAMPLES", "NAMES", "Describer"]
