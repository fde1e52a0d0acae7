"""The C benchmark as text."""

from collections.abc import Sequence

from ..harness.tables import aligned, figure, microseconds
from .measure import PEER, Report


def format_report(report: Report) -> str:
    peer = report.costs.get(PEER)
    timings = [text for kind in ("hot", "paced") for text in (f"{kind}, us", "times cheaper", "worst, us")]
    rows = [["", *timings, "dB from numpy"]]
    for name, cost in report.costs.items():
        hot = _cells(cost.hot_us, peer.hot_us if peer else None, cost.hot_worst_us)
        paced = _cells(cost.paced_us, peer.paced_us if peer else None, cost.paced_worst_us)
        rows.append([name, *hot, *paced, figure(report.agreement_db.get(name))])
    memory = ", ".join(f"{size / 1000:.0f} kB at {rate} Hz" for rate, size in report.stream_bytes.items())
    return "\n".join(
        [
            f"CPU time for a lost 20 ms packet, on the chains {' / '.join(report.chains)}:\n",
            aligned(rows),
            f"\nThe library runs on {report.vectors}, and takes {report.library_bytes / 1e6:.2f} MB.",
            f"A stream takes {memory}.",
            *report.notes,
        ]
    )


def _cells(means: Sequence[float] | None, peers: Sequence[float] | None, worst: float | None) -> list[str]:
    if means is None:
        return ["-"] * 3
    ratios = [theirs / ours for theirs, ours in zip(peers, means, strict=True)] if peers else [None]
    return [" / ".join(map(figure, means)), " / ".join(figure(ratio, 1) for ratio in ratios), microseconds(worst)]
