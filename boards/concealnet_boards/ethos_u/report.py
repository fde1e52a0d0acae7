"""What lands on each NPU, and how long Vela expects it to take."""

import math
from dataclasses import dataclass

from concealnet_benchmarks.harness.tables import aligned

from .memory import Memory
from .vela import Estimate


@dataclass(frozen=True)
class Report:
    model: str
    precision: str
    within_bounds: bool
    budget_ms: float  # for one call of any of the live entries
    live_entries: list[str]
    cpu_multiplications: dict[str, int]  # by constant matrices, in each entry
    estimates: dict[str, dict[str, Estimate]]  # by NPU and entry


def format_report(report: Report) -> str:
    titles = "NPU ops", "CPU ops", "NPU MACs", "CPU MACs", "arena KiB", "fast KiB", "flash or DRAM KiB", "NPU ms"
    rows = [["NPU", "graph", *titles]]
    for npu, entries in report.estimates.items():
        for entry, one in entries.items():
            counts = one.npu_operators, sum(one.cpu_operators.values())
            work = one.npu_multiplications, report.cpu_multiplications[entry]
            sizes = _kib(one.memory.arena_bytes), _kib(one.memory.fast_bytes), f"{one.external_kib:.0f}"
            rows.append([npu, entry, *(f"{count:,}" for count in (*counts, *work)), *sizes, f"{one.npu_ms:.2f}"])
    caveat = "" if report.within_bounds else " This precision loses more against float than the bounds allow."
    opening = f"{report.model} at {report.precision}. Memory and times are estimates, not measurements.{caveat}"
    return "\n\n".join([opening, aligned(rows, 2), "\n".join(_verdict(report, npu) for npu in report.estimates)])


def _verdict(report: Report, npu: str) -> str:
    entry = max(report.live_entries, key=lambda name: report.estimates[npu][name].npu_ms)
    slowest = report.estimates[npu][entry]
    npu_ms, on_cpu = slowest.npu_ms, sum(slowest.cpu_operators.values())
    if npu_ms > report.budget_ms:
        outlook = "NOT real time"
    elif on_cpu:
        outlook = f"the CPU must run {on_cpu} operators in the rest, which Vela does not estimate"
    else:
        outlook = "wholly on the NPU, in real time"
    memory = Memory.shared_by([report.estimates[npu][name].memory for name in report.live_entries])
    fast = f", and the driver needs {_kib(memory.fast_bytes)} KiB of fast memory" if memory.fast_bytes else ""
    return (
        f"{npu} at {slowest.clock_mhz:.0f} MHz: the slowest live graph, {entry}, takes an estimated {npu_ms:.2f} ms "
        f"of {report.budget_ms:g}; {outlook}. The live graphs share an arena of {_kib(memory.arena_bytes)} KiB{fast}."
    )


def _kib(count: int) -> str:
    return str(math.ceil(count / 1024))
