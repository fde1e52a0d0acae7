"""The default cell's whole-gap network, which interpolates a gap from the pitch cycles on both of its sides.

`gap_plan` analyses both sides once. `gap_frames` synthesizes any 30 ms of the gap from that plan, and `gap_join`
removes the click at each edge. None has state, so the cost grows with the gap while every shape stays static.
"""

from ....nn.cell import Cell, Entry, Shape
from ...settings import HISTORY_SAMPLES
from .alignment import LOOPS, SIDES, TRACK
from .analysis import gap_plan, plan_shapes
from .edges import EDGE_SAMPLES, PREDICTORS, gap_join, join_shapes
from .synthesis import TABLES, gap_frames, synthesis_shapes


def build(encoder_units: int, frame_units: int, bin_units: int) -> Cell:
    weights = {**plan_shapes(encoder_units, frame_units), **synthesis_shapes(frame_units, bin_units), **join_shapes()}
    plan: dict[str, Shape] = {
        "tables": (TABLES,),
        "tracks": (LOOPS, TRACK),
        "decays": (LOOPS,),
        "context": (frame_units,),
        "peak": (1,),
    }
    predictors: dict[str, Shape] = {"predictors": (SIDES, PREDICTORS)}
    entries = {
        "gap_plan": Entry(gap_plan, {"sides": (SIDES, HISTORY_SAMPLES), "lengths": (3,)}, (*plan, *predictors)),
        "gap_frames": Entry(gap_frames, {"place": (2,), **plan}, ("segment",)),
        "gap_join": Entry(gap_join, {"errors": (SIDES, EDGE_SAMPLES), **predictors}, ("corrections",)),
    }
    return Cell(weights, entries)
