"""The demo's page."""

from pathlib import Path

from concealnet_data.simulation.packet_loss import LossPattern

from .emotion import emotion_curves
from .listening import listening
from .rendering import TEMPLATES, render
from .scores import CONCEALED, DAMAGED, Demo, page_values, score_demo


def run_demo(recording: Path | None, model: str, backend: str, loss: LossPattern, emotion: bool) -> tuple[Demo, str]:
    """The figures, and the page. Emotion is tracked in the bundled clip, and in a person's voice only if asked for."""
    demo, call, takes = score_demo(recording, model, backend, loss)
    tracked = {title: takes[title][1] for title in (DAMAGED, CONCEALED)}
    return demo, render(
        TEMPLATES / "demo_page.html",
        demo=demo,
        listening=listening(call.audio, call.lost_samples, call.sample_rate, takes),
        curves=emotion_curves(call.audio, tracked) if emotion or recording is None else [],
        ours=takes.keys() - {DAMAGED},
        **page_values(),
    )
