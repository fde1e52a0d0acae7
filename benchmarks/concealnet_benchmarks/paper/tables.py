"""The paper's Tables 2, 3 and 4 as text."""

from collections.abc import Sequence

from concealnet.emotion.cells.layers import DIMENSIONS

from ..harness.tables import aligned
from .experiment import Results
from .published import FORWARD, UNSTRESSED


def format_tables(results: Results) -> str:
    def table(title: str, columns: Sequence[tuple[str, str, str]]) -> str:
        rows = [["p_L, p_N", "lost %", *(heading for heading, _, _ in columns)]]
        for index, (p_l, p_n) in enumerate(results.chains):
            cells = [_cell(results, measure, system, index) for _, measure, system in columns]
            rows.append([f"{p_l}, {p_n}", f"{results.lost_percent[index]:.1f}", *cells])
        return f"{title}\n{aligned(rows)}"

    def systems(measure: str) -> list[tuple[str, str, str]]:
        return [(system, measure, system) for system in results.ours[measure] if system != UNSTRESSED]

    blocks = ["CCC in per cent. The paper's figures, on RECOLA, are in brackets."]
    blocks.append(table(f"Table 2: audio, {results.recordings['audio']} recordings", systems("audio")))
    if results.recordings["emotion"]:
        blocks += [
            table(f"Table 3: {name}, {results.recordings['emotion']} recordings", systems(name)) for name in DIMENSIONS
        ]
    else:
        blocks.append("Table 3 needs a rated corpus: give --emotion-data.")
    if UNSTRESSED in results.ours["audio"]:
        columns = [column for name in results.ours for column in ((name, name, UNSTRESSED), ("stress", name, FORWARD))]
        blocks.append(table("Table 4: forward, before and after stress training", columns))
    else:
        blocks.append("Table 4 needs the model from before stress training: give --unstressed.")
    return "\n\n".join(blocks)


def _cell(results: Results, measure: str, system: str, chain: int) -> str:
    published = results.published[measure].get(system)
    return f"{results.ours[measure][system][chain]:.1f}" + (f" ({published[chain]:.1f})" if published else "")
