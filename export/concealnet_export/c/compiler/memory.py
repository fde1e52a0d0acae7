"""Packs a function's temporary buffers into its scratch memory, reusing what is no longer needed."""

from collections.abc import Sequence

from .expressions import VECTOR_FLOATS, Buffer, Statement


def whole_vectors(floats: int) -> int:
    return -(-floats // VECTOR_FLOATS) * VECTOR_FLOATS


def scratch_offsets(statements: Sequence[Statement]) -> tuple[dict[Buffer, int], int]:
    """Each buffer's offset, and the floats that they need together."""
    first: dict[Buffer, int] = {}
    last: dict[Buffer, int] = {}
    for time, statement in enumerate(statements):
        for buffer in sorted(statement.buffers, key=lambda buffer: buffer.name):
            if buffer.in_scratch:
                first.setdefault(buffer, time)
                last[buffer] = time

    hosts: dict[Buffer, Buffer] = {}  # for a buffer that is computed in place, the one whose memory it takes over
    for time, statement in enumerate(statements):
        if statement.overwrite and first.get(statement.overwrite[0]) == time:
            target, sources = statement.overwrite
            if dying := [buffer for buffer in first if buffer in sources and last[buffer] == time]:
                hosts[target] = hosts.get(dying[0], dying[0])
    for guest, host in hosts.items():
        last[host] = max(last[host], last[guest])

    offsets: dict[Buffer, int] = {}
    for buffer in sorted((buffer for buffer in first if buffer not in hosts), key=lambda buffer: -buffer.floats):
        offset = 0
        for other in sorted(offsets, key=offsets.__getitem__):
            if (
                first[other] <= last[buffer]
                and first[buffer] <= last[other]
                and offsets[other] < offset + buffer.floats
            ):
                offset = max(offset, whole_vectors(offsets[other] + other.floats))
        offsets[buffer] = offset
    floats = max((offset + buffer.floats for buffer, offset in offsets.items()), default=0)
    return offsets | {guest: offsets[host] for guest, host in hosts.items()}, whole_vectors(floats)
