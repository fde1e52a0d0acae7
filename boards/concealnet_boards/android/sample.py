"""The Chaquopy sample: checks and times the model beside this file, in the app's own process."""

from pathlib import Path

import concealnet
from concealnet.nn.folder import open_folder
from concealnet_benchmarks.harness.call import as_pcm
from concealnet_benchmarks.harness.machine import describe_machine
from concealnet_benchmarks.latency.measure import Latency, measure_variant
from concealnet_benchmarks.latency.table import format_latency
from concealnet_boards.golden import check_model, golden_vectors  # Not relative: this file is copied into the kit.


def report(phone: str, seconds: float = 5) -> str:
    model = str(Path(__file__).parent / "model")
    speech = as_pcm(golden_vectors(open_folder(model))["stream/output"])
    variant = measure_variant(model, speech, seconds, False, None, "numpy", "float32")
    latency = Latency(concealnet.__version__, f"{phone}, {describe_machine()}", "The Python runtime", [variant], {})
    return "\n".join([*map(str, check_model(model)), "", format_latency(latency)])
