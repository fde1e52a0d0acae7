"""Keeps a call's packets on disk, so that it can be decoded again."""

import pickle
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import IO

from concealnet.rtp import Codec
from concealnet.rtp.timeline import Placed

_BATCH_PACKETS = 256


class Journal:
    """`file` is a temporary one, which nothing else writes."""

    def __init__(self, file: IO[bytes]) -> None:
        self.payload_types: set[int] = set()  # of its audio
        self._file, self._batches = file, 0
        self._pending: list[tuple[Placed, bool]] = []  # without their codecs, and whether they had one

    def add(self, placed: Placed) -> None:
        if placed.codec:
            self.payload_types.add(placed.packet.payload_type)
        self._pending.append((replace(placed, codec=None), placed.codec is not None))
        if len(self._pending) == _BATCH_PACKETS:
            pickle.dump(self._pending, self._file)
            self._pending, self._batches = [], self._batches + 1

    def read(self, codecs: Mapping[int, Codec]) -> Iterator[Placed]:
        self._file.seek(0)
        for batch in range(self._batches + 1):
            for placed, is_audio in pickle.load(self._file) if batch < self._batches else self._pending:
                yield replace(placed, codec=codecs[placed.packet.payload_type]) if is_audio else placed
