"""Asks for a function's tables and scratch ahead of their use, since the caches go cold between two packets.

A processor drops the prefetches that it has no room for, so they are spread out: one block before each statement.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .expressions import Statement

_BLOCK_BYTES = 4096  # PAGE_BYTES in source/platform.h


class Use(NamedTuple):
    """The statement numbered `time` needs these bytes of `memory`."""

    time: int
    memory: str
    start: int
    stop: int


def with_prefetches(statements: Sequence[Statement], uses: Iterable[Use]) -> Iterator[str]:
    due: dict[tuple[str, int], int] = {}
    for time, memory, start, stop in sorted(uses):
        for block in range(start // _BLOCK_BYTES, -(-stop // _BLOCK_BYTES)):
            due.setdefault((memory, block), time)
    blocks = deque(due)
    for time, statement in enumerate(statements):
        while blocks and due[blocks[0]] < time:
            blocks.popleft()
        if blocks:
            memory, block = blocks.popleft()
            yield f"concealnet_prefetch({memory}, {block * _BLOCK_BYTES});"
        yield statement.text
