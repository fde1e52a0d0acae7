"""Detection's scores as plain text."""

from collections.abc import Mapping

from ..harness.tables import aligned
from .scores import DetectionScore

_HEADER = ("condition", "found inside speech", "found in all", "invented", "clean clips touched")


def detection_table(scores: Mapping[str, DetectionScore]) -> str:
    rows = [
        (
            name,
            _share(score.speech_gaps_found, score.speech_gaps),
            _share(score.gaps_found, score.gaps),
            str(score.invented_gaps) if score.gaps else "-",
            f"{score.clean_clips_touched} of {score.clean_clips}" if score.clean_clips else "-",
        )
        for name, score in scores.items()
    ]
    return aligned([_HEADER, *rows])


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.1%} of {whole}" if whole else "-"
