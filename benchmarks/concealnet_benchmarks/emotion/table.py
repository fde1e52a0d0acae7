"""The emotion benchmark as text."""

from collections.abc import Sequence
from statistics import fmean

from ..harness.tables import aligned, figure
from .calls import CallScores
from .damage import CLEAN
from .scores import ModelScores, Report
from .sounds import SoundScores

_HEADER = ["arousal", "valence", "change", "change"]


def _row(label: str, ccc: Sequence[float], reference: Sequence[float]) -> list[str]:
    changes = [None if ccc is reference else new - old for new, old in zip(ccc, reference, strict=True)]
    return [label, *(figure(value, 3) for value in ccc), *(figure(change, 3, "+") for change in changes)]


def _calls_text(calls: CallScores) -> str:
    rows = [_row(label, ccc, calls.ccc[CLEAN]) for label, ccc in calls.ccc.items()]
    response = f"after {calls.response_seconds:.1f} s of speech" if calls.response_seconds else "not within a clip"
    return (
        f"Over time: CCC of each speech reading, a speaker's clips back to back.\n"
        f"Two thirds of a change show {response}.\n" + aligned([["condition", *_HEADER], *rows])
    )


def _sounds_text(sounds: SoundScores) -> str:
    rows = [
        ["ringing, fax and DTMF: % flagged as speech", figure(100 * sounds.tones_as_speech, 1)],
        ["music: % flagged as speech", figure(sounds.music_as_speech and 100 * sounds.music_as_speech, 1)],
        ["a call's mean, moved by 10 s of ringing", figure(sounds.moved_by_ringing, 3)],
        ["calm speech: arousal / valence", " / ".join(f"{value:.2f}" for value in sounds.neutral_mean or ()) or "-"],
    ]
    return aligned(rows)


def _model_text(name: str, scores: ModelScores) -> str:
    clean = scores.conditions[CLEAN]
    conditions = [
        [*_row(label, score.ccc, clean.ccc), f"{score.speech_share:.0%}", str(score.clips_without_speech)]
        for label, score in scores.conditions.items()
    ]
    reference = next(iter(scores.backends.values()))
    backends = [
        [*_row(label, score.ccc, reference.ccc), f"{scores.core_share[label]:.2%}"]
        for label, score in scores.backends.items()
    ]
    bounds = " and ".join(f"{low:.2f} to {high:.2f}" for low, high in clean.interval)
    parts = [
        f"{name} on {scores.runs_on}",
        *([_calls_text(scores.calls)] if scores.calls else []),
        _sounds_text(scores.sounds),
        f"Each of {clean.clips} recordings from a fresh state: CCC (95% intervals when clean: {bounds}).\n"
        + aligned([["condition", *_HEADER, "speech", "clips without"], *conditions]),
        aligned([["backend", *_HEADER, "of a core"], *backends]),
    ]
    if scores.other_corpora:
        rows = [
            [label, *(figure(value, 3) for value in (*score.ccc, *score.correlation)), str(score.clips)]
            for label, score in scores.other_corpora.items()
        ]
        parts.append(aligned([["cross-corpus, as acted", *_HEADER[:2], "r", "r", "clips"], *rows]))
    return "\n\n".join(parts)


def format_report(report: Report) -> str:
    opening = f"{report.speakers} {report.split} speakers. {report.machine}"
    parts = [opening, *(_model_text(name, scores) for name, scores in report.models.items())]
    if rows := [[name, figure(fmean(moves), 3), figure(max(moves), 3)] for name, moves in report.profile_moves.items()]:
        parts.append(aligned([["a profile's mean reading, moved by", "mean", "worst speaker"], *rows]))
    return "\n\n".join(parts)
