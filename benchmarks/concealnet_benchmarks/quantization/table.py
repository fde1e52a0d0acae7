"""The quantization benchmark as text."""

from ..harness.tables import aligned, figure, microseconds
from .measure import ModelReport, Report, Variant

TITLES = {
    "audio_ccc": "audio CCC",
    "lost_ccc": "lost CCC",
    "pesq": "PESQ",
    "two_sided_pesq": "two-sided PESQ",
    "arousal_ccc": "arousal CCC",
    "valence_ccc": "valence CCC",
}


def format_report(report: Report) -> str:
    bounds = ", ".join(f"{bound} {TITLES[name]}" for name, bound in report.bounds.items())
    opening = (
        f"{report.machine}\nOne stream of {report.minutes:g} minutes, with loss {report.loss}.\n"
        f"numpy's row holds the float scores, and the others what they lose against those. Bounds: {bounds}."
    )
    return "\n\n".join([opening, *(_model_table(name, model) for name, model in report.models.items())])


def _model_table(name: str, model: ModelReport) -> str:
    reference = model.variants[0]
    rows = [["export", "kB", "p50 us", "p99 us", *(TITLES[score] for score in reference.scores), "bounds"]]
    for variant in model.variants:
        sign, values = ("", variant.scores) if variant is reference else ("+", variant.losses)
        sizes = [figure(variant.size_bytes / 1000), microseconds(variant.p50_us), microseconds(variant.p99_us)]
        scores = [figure(round(value, 4) + 0.0, 4, sign) for value in values.values()]
        rows.append([label(variant), *sizes, *scores, "within" if variant.within_bounds else "OUTSIDE"])
    return f"{name}, with CPU time for each {model.timed}\n{aligned(rows)}"


def label(variant: Variant) -> str:
    return f"{variant.backend} {variant.precision}" + (" (auto)" if variant.picked_by_auto else "")
