"""A personal profile's acoustic features."""

from .extractor import BLOCK_SAMPLES, NAMES, DescriptorExtractor

__all__ = ["BLOCK_SAMPLES", "NAMES", "DescriptorExtractor"]
