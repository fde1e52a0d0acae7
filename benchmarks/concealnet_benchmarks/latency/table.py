"""Latency results as text."""

from ..harness.tables import aligned, figure, microseconds
from .frames import FRAME_US, Loop
from .measure import Latency, Variant


def format_latency(latency: Latency) -> str:
    blocks = [f"{latency.model} on {latency.machine}\nTimes are in microseconds. A frame's deadline is {FRAME_US:.0f}."]
    blocks += map(_format_variant, latency.variants)
    blocks.append("CPU time for a 20 ms packet\n" + _format_packets(latency.variants))
    blocks.append("\n".join(f"{name} is missing: {reason}" for name, reason in latency.missing.items()))
    blocks.append("\n".join(map(_verdict, latency.variants)))
    return "\n\n".join(filter(None, blocks))


def _name(variant: Variant) -> str:
    return f"{variant.backend} {variant.precision}"


def _format_variant(variant: Variant) -> str:
    def spread(loop: Loop, kind: str) -> list[str]:
        times = loop.frames.get(kind)
        return [microseconds(value) for value in (times.p50_us, times.p99_us, times.max_us)] if times else ["-"] * 3

    tight, paced = variant.tight, variant.paced
    rows = [["frame", "tight: p50", "p99", "max", "paced: p50", "p99", "max", "stream adds"]]
    for kind in tight.frames:
        overhead_us = variant.stream_overhead_us.get(kind)
        rows.append([kind.replace("_", " "), *spread(tight, kind), *spread(paced, kind), microseconds(overhead_us)])
    memory = "" if variant.memory_mb is None else f", adds {variant.memory_mb:.1f} MB"
    bare = ", ".join(f"{name} {microseconds(time_us)}" for name, time_us in variant.bare_call_us.items())
    placed = "".join(f"{entry}: {placement}\n" for entry, placement in variant.placement.items())
    return (
        f"{_name(variant)}: loads in {variant.load_ms:.0f} ms{memory}\n{placed}{aligned(rows)}\n"
        f"bare graph calls: {bare or 'none were made'}\n"
        f"missed deadlines: {tight.missed_deadlines} of {tight.frame_count} tight, "
        f"{paced.missed_deadlines} of {paced.frame_count} paced"
    )


def _format_packets(variants: list[Variant]) -> str:
    rows = [["", "lost", "received"]]
    for variant in variants:
        peer = variant.deep_plc_packet_cpu
        for suffix, own in (("", variant.packet_cpu), (", push", variant.push_packet_cpu)):
            rows.append([_name(variant) + suffix, microseconds(own.lost_us), microseconds(own.received_us)])
            if peer:
                rows[0][3:] = ["deep PLC: lost", "received", "lost / deep PLC's"]
                ratio = own.lost_us / peer.lost_us if own.lost_us and peer.lost_us else None
                rows[-1] += [microseconds(peer.lost_us), microseconds(peer.received_us), figure(ratio, 2)]
    return aligned(rows)


def _verdict(variant: Variant) -> str:
    paced = variant.paced
    facts = (
        f"{paced.missed_deadlines / paced.frame_count:.1%} of paced frames were late, "
        f"and the stream was busy {paced.mean_us / FRAME_US:.1%} of the time"
    )
    if variant.keeps_up:
        return f"This device keeps up on {_name(variant)}: {facts}."
    quick = all(spread.p50_us < FRAME_US / 2 for spread in paced.frames.values())
    cause = " A typical frame is quick enough, so look for other work that holds the core." if quick else ""
    return f"This device does NOT keep up on {_name(variant)}: {facts}.{cause}"
