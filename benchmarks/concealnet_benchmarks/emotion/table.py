"""The emotion benchmark as text."""

from ..harness.tables import aligned, figure
from .damage import CLEAN
from .scores import ModelScores, Report, Score


def _row(label: str, score: Score, reference: Score) -> list[str]:
    changes = [None if score is reference else new - old for new, old in zip(score.ccc, reference.ccc, strict=True)]
    return [label, *(figure(value, 3) for value in score.ccc), *(figure(change, 3, "+") for change in changes)]


def _model_text(name: str, scores: ModelScores) -> str:
    header, clean = ["arousal", "valence", "change", "change"], scores.conditions[CLEAN]
    conditions = [
        [*_row(label, score, clean), str(score.clips_without_speech)] for label, score in scores.conditions.items()
    ]
    reference = next(iter(scores.backends.values()))
    backends = [
        [*_row(label, score, reference), f"{scores.core_share[label]:.2%}"] for label, score in scores.backends.items()
    ]
    bounds = " and ".join(f"{low:.2f} to {high:.2f}" for low, high in clean.interval)
    parts = [
        f"{name} on {scores.runs_on}: CCC over {clean.clips} recordings (95% intervals when clean: {bounds})",
        aligned([["condition", *header, "no speech"], *conditions]),
        aligned([["backend", *header, "of a core"], *backends]),
    ]
    if scores.other_corpora:
        rows = [
            [label, *(figure(value, 3) for value in (*score.ccc, *score.correlation)), str(score.clips)]
            for label, score in scores.other_corpora.items()
        ]
        parts.append(aligned([["cross-corpus, as acted", *header[:2], "r", "r", "clips"], *rows]))
    return "\n\n".join(parts)


def format_report(report: Report) -> str:
    opening = f"{report.speakers} {report.split} speakers. {report.machine}"
    return "\n\n".join([opening, *(_model_text(name, scores) for name, scores in report.models.items())])
