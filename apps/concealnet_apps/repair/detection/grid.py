"""What losses have in common, and other silences do not: whole packets of one length, mostly on one grid."""

from typing import NamedTuple

import numpy as np

from .dips import Dips, Doubles, Flags, lengths_of

USUAL_PACKETS_MS = (60, 40, 30, 20, 10)
_KNOWN_PACKETS_MS = (*USUAL_PACKETS_MS, 32, 16, 8, 6.25, 5)
_SPREAD_MS = 0.2  # of a measured edge about the true one: the scale of a Cauchy distribution
_SIZED_MS = 2  # Only dips this close to whole packets set the phase.
_ON_BOUNDARY_MS = 0.4
_MAX_ECHO_SHARE = 0.4  # of a packet
_LOSS_SHARES = np.array([0, 0.03, 0.1, 0.3, 0.6, 0.95])  # that the dips may hold
_UNKNOWN_PACKET_LOG_ODDS = -4
_MAX_LENGTHS_LEAD = 4  # in log odds


class Grid(NamedTuple):
    log_odds: float  # that there are losses on it, against chance
    packet_ms: float
    phase_ms: float

    def offsets(self, dips: Dips) -> Doubles:
        """[dips, 2]: how far each edge lies past the nearest packet boundary."""
        return remainders(np.column_stack([dips["start"], dips["stop"]]) - self.phase_ms, self.packet_ms)

    def fits(self, dips: Dips, tolerance_ms: float) -> Flags:
        on_boundaries = np.abs(self.offsets(dips)).max(axis=1) <= min(tolerance_ms, self.packet_ms / 4)
        fits: Flags = on_boundaries & (lengths_of(dips) > self.packet_ms / 2)
        return fits

    def fits_but_for_echo(self, dips: Dips, echo_ms: float) -> Flags:
        """One edge is on a boundary, and the other up to `echo_ms` inside one: a codec smears sound into a gap."""
        inwards = self.offsets(dips) * (1, -1)
        is_inside = (inwards >= -_ON_BOUNDARY_MS) & (inwards <= min(echo_ms, _MAX_ECHO_SHARE * self.packet_ms))
        fits: Flags = is_inside.all(axis=1) & (inwards.min(axis=1) <= _ON_BOUNDARY_MS) & ~dips["exact"]
        return fits & (lengths_of(dips) > self.packet_ms / 2)


def remainders(ms: Doubles, packet_ms: float) -> Doubles:
    """The signed distance of each time from the nearest whole number of packets."""
    return (ms + packet_ms / 2) % packet_ms - packet_ms / 2


def are_whole_packets(dips: Dips, packet_ms: float, tolerance_ms: float | Doubles) -> Flags:
    lengths = lengths_of(dips)
    return (np.abs(remainders(lengths, packet_ms)) <= tolerance_ms) & (lengths > packet_ms / 2)


def likeliest_grid(dips: Dips, credible: Flags) -> Grid:
    """Dips that are not `credible` count against every grid."""
    commonest = _mode(lengths_of(dips)[credible], _SPREAD_MS / 2)
    return max(_fitted(dips, credible, packet_ms) for packet_ms in (*_KNOWN_PACKETS_MS, commonest))


def _fitted(dips: Dips, credible: Flags, packet_ms: float) -> Grid:
    lengths = lengths_of(dips)
    starts = dips["start"][credible & are_whole_packets(dips, packet_ms, min(_SIZED_MS, packet_ms / 8))]
    if not len(starts):
        return Grid(-np.inf, packet_ms, 0)
    phase = _mode(np.append(starts % packet_ms, starts % packet_ms + packet_ms), 3 * _SPREAD_MS)
    # The dip that fits best only sets the phase.
    log_odds = _log_odds(np.sort(_likelihood_ratios(starts - phase, packet_ms))[:-1])
    if packet_ms not in _KNOWN_PACKETS_MS:
        return Grid(log_odds + _UNKNOWN_PACKET_LOG_ODDS, packet_ms, phase)
    # A synthesizer repeats its pauses, and times some in round numbers. So each length counts once, and the evidence
    # from lengths is capped at a little more than that from phases.
    _, firsts = np.unique(np.rint(lengths), return_index=True)
    by_length = _log_odds((_likelihood_ratios(lengths, packet_ms) * credible)[firsts])
    return Grid(log_odds + min(by_length, log_odds + _MAX_LENGTHS_LEAD), packet_ms, phase)


def _likelihood_ratios(ms: Doubles, packet_ms: float) -> Doubles:
    """How much likelier each time is as a whole number of packets than as any time at all."""
    return packet_ms * _SPREAD_MS / (np.pi * (_SPREAD_MS**2 + np.square(remainders(ms, packet_ms))))


def _log_odds(ratios: Doubles) -> float:
    """The log-likelihood ratio of the best-fitting share of losses among the dips, against no losses."""
    return float(np.log(1 + np.outer(_LOSS_SHARES, ratios - 1)).sum(axis=1).max())


def _mode(values: Doubles, width: float) -> float:
    """The middle value of the fullest interval of `width`."""
    values = np.sort(values)
    counts = np.searchsorted(values, values + width) - np.arange(len(values))
    return float(values[counts.argmax() + counts.max() // 2])
