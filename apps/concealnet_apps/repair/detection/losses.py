"""Decides which of a recording's dips are lost packets, by what all of them show together."""

import numpy as np

from .dips import Dips, Doubles, Flags, lengths_of, likeness_across
from .grid import USUAL_PACKETS_MS, Grid, are_whole_packets, likeliest_grid, remainders
from .levels import Levels
from .pauses import find_pauses

# In clean speech, one dip in a hundred has a step of 21 dB or a depth of 32, and none has a step above 30.
_CLEAR_STEP_DB, _STRONG_STEP_DB, _CERTAIN_STEP_DB = 16, 30, 40
_CLEAR_DEPTH_DB, _SILENT_DEPTH_DB = 20, 35
_MAX_FADE_DB = 22
_GATE_RANK, _ABOVE_GATE_RANK = 0.25, 0.6  # among the recording's levels
_MIN_LOG_ODDS, _MIN_LOG_ODDS_IF_MOST_FIT = 10, 4.8
_MOST, _NEARLY_ALL = 0.65, 0.85
_EXACT_MS, _TIGHT_MS, _LOOSE_MS, _WIDE_MS = 0.52, 1.0, 1.5, 3.0  # how far a gap may be from whole packets
_SHORT_ECHO_MS, _LONG_ECHO_MS = 4, 16  # how far a codec may smear sound into a gap
_ONE_SAMPLE_MS = 0.13  # at 8 kHz
_MAX_LONE_MS, _MAX_LONE_PACKETS = 130, 2.5  # If all silences are longer, they are pauses.
_FEW = 5  # Fewer gaps than this must fit their length more closely.
_RESUMED_LIKENESS = 0.35  # The median across a loss is 0.6, and across a synthesizer's pause 0.2.
_RINGING_MS = 0.5  # is concealed too, on each side of a blurred gap


def find_losses(dips: Dips, levels: Levels) -> Doubles:
    """[gaps, 2] in ms. They may overlap."""
    dips = dips[np.argsort(dips["start"], kind="stable")]
    clear = (dips["step"] >= _CLEAR_STEP_DB) & (dips["depth"] >= _CLEAR_DEPTH_DB) & (_weaker_sides(dips) > levels.floor)
    if not clear.any():
        return np.empty((0, 2))
    distinct = _sharpest_of_overlapping(dips[clear])
    is_pause, may_be_pause = find_pauses(distinct, levels)
    evidence, eligible = _without_copies(distinct[~may_be_pause]), ~_overlap(dips, distinct[is_pause])
    credible = evidence["fade"] <= _MAX_FADE_DB
    if levels.is_gated(distinct):
        eligible &= levels.ranks(dips["before"]) >= _GATE_RANK
        credible &= levels.ranks(_weaker_sides(evidence)) >= _ABOVE_GATE_RANK
    if not credible.any():
        return np.empty((0, 2))

    grid = likeliest_grid(evidence, credible)
    fit = grid.fits(evidence, min(_WIDE_MS, grid.packet_ms / 6))
    if not levels.has_silence_outside(distinct):
        fit |= grid.fits_but_for_echo(evidence, _LONG_ECHO_MS)
    found = _on_grid(grid, dips, clear, (fit & credible).mean())
    spans: Doubles = (
        np.column_stack([dips["start"], dips["stop"]]) - grid.offsets(dips) * (found & ~dips["exact"])[:, None]
    )
    packet_ms = grid.packet_ms
    if may_be_pause.mean() < 0.5 and (shared_ms := _shared_length(evidence, credible, levels)):
        packet_ms = packet_ms if found.any() else shared_ms
        is_cut = (clear | dips["exact"]) & (dips["fade"] <= _MAX_FADE_DB)
        found |= is_cut & are_whole_packets(dips, shared_ms, _LOOSE_MS)
    found &= eligible
    if _are_digital_silence(dips[found & clear], packet_ms):
        return spans.compress(found & dips["exact"], axis=0)
    blurred = _without_bridges(spans[found & (clear | ~dips["exact"])], packet_ms)
    return np.column_stack([blurred[:, 0] - _RINGING_MS, blurred[:, 1] + _RINGING_MS])


def _weaker_sides(dips: Dips) -> Doubles:
    levels: Doubles = np.minimum(dips["before"], dips["after"])
    return levels


def _sharpest_of_overlapping(dips: Dips) -> Dips:
    """From each group, the dip with the loudest edges, and digital silence where they are about as loud."""
    groups = np.cumsum(np.append(True, dips["start"][1:] >= np.maximum.accumulate(dips["stop"])[:-1]))
    order = np.lexsort((dips["fade"] - dips["before"] - dips["after"] - 2 * dips["exact"], groups))
    return dips[order[np.unique(groups[order], return_index=True)[1]]]


def _without_copies(dips: Dips) -> Dips:
    """A prompt that plays in a loop repeats its dips at one phase, which would pass for a grid."""
    measures = np.column_stack([lengths_of(dips), dips["before"], dips["after"]]).round(1)
    return dips[np.sort(np.unique(measures, axis=0, return_index=True)[1])]


def _overlap(dips: Dips, others: Dips) -> Flags:
    """Which dips overlap one of `others`, which are in order and apart."""
    overlap: Flags = np.searchsorted(others["start"], dips["stop"]) > np.searchsorted(others["stop"], dips["start"])
    return overlap


def _on_grid(grid: Grid, dips: Dips, clear: Flags, share_that_fits: float) -> Flags:
    """Which dips lie on the grid. None do if the grid may be chance."""
    if share_that_fits >= _MOST and grid.log_odds >= _MIN_LOG_ODDS_IF_MOST_FIT:
        deep = dips["depth"] >= _CLEAR_DEPTH_DB
        roughly = grid.fits(dips, _WIDE_MS) | grid.fits_but_for_echo(dips, _LONG_ECHO_MS)
        closely = grid.fits(dips, _LOOSE_MS) | (deep & grid.fits_but_for_echo(dips, _SHORT_ECHO_MS))
        return np.where(clear, roughly, closely)
    # The recording has silences of its own, and some of those come near the grid by chance.
    fits: Flags = grid.fits(dips, _TIGHT_MS) & (clear | dips["exact"]) & (grid.log_odds >= _MIN_LOG_ODDS)
    return fits


def _shared_length(dips: Dips, credible: Flags, levels: Levels) -> float | None:
    """A packet length that nearly all dips share. It finds losses too few for a grid, or that jitter moved off it."""
    strong, lengths = dips["step"] >= _STRONG_STEP_DB, lengths_of(dips)
    if not strong.any():
        return None
    has_own_silence, packets_ms = levels.has_silence_outside(dips), [*map(float, USUAL_PACKETS_MS)]
    if not has_own_silence and dips["exact"][strong].all():
        packets_ms.append(_ONE_SAMPLE_MS)  # A buffer that runs dry leaves gaps of any length.
    tolerances = np.where(dips["exact"], _EXACT_MS, _TIGHT_MS) if strong.sum() < _FEW else _LOOSE_MS
    for packet_ms in packets_ms:
        fit = credible & are_whole_packets(dips, packet_ms, tolerances)
        if fit[strong | (dips["depth"] >= _SILENT_DEPTH_DB)].mean() < _NEARLY_ALL:
            continue
        if fit.mean() < 0.5 and dips["step"][fit].max() < _CERTAIN_STEP_DB:
            continue
        if lengths[fit].min() <= (_MAX_LONE_PACKETS * packet_ms if has_own_silence else _MAX_LONE_MS):
            is_doubtful = has_own_silence or packet_ms not in USUAL_PACKETS_MS
            return None if is_doubtful and np.median(likeness_across(dips[fit])) < _RESUMED_LIKENESS else packet_ms
    return None


def _are_digital_silence(losses: Dips, packet_ms: float) -> bool:
    """Whether the losses are still silent from end to end, so that a dip which is not is no loss."""
    whole = losses[losses["exact"] & (remainders(lengths_of(losses), packet_ms) > -_ONE_SAMPLE_MS)]
    return bool(len(losses) and _overlap(losses, whole).mean() >= _NEARLY_ALL)


def _without_bridges(spans: Doubles, packet_ms: float) -> Doubles:
    """Drops each span within which one gap ends and a later one starts: a quiet packet lies between those."""
    starts, stops = np.sort(spans, axis=0).T
    first_stops = np.append(stops, np.inf)[np.searchsorted(stops, spans[:, 0] + packet_ms / 2)]
    next_starts = np.append(starts, np.inf)[np.searchsorted(starts, first_stops + packet_ms / 2)]
    kept: Doubles = spans[next_starts > spans[:, 1] - packet_ms / 2]
    return kept
