"""Fills the kit's template with a model and ConcealNet's wheel."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

from concealnet import Concealer
from concealnet.errors import ModelError
from concealnet.loading import load_as
from concealnet.nn.backends import graph_name, precisions_within_tolerance
from concealnet.nn.folder import GOLDEN_FILE, MANIFEST_FILE, open_folder
from concealnet_data.outputs import new_folder

from ..golden import golden_vectors, needed_db
from ..models import copy_model
from ..wheel import write_wheel

_ASSETS = "concealnet/src/main/assets/concealnet"
_MARKER = f"{_ASSETS}/needed_db.txt"  # the agreement that the Java sample asks of the golden vectors
_JAVA_PRECISIONS = ("int8", "float32")
_LIVE_ENTRIES = ("onset", "step")  # The others serve look-ahead.


def write_kit(output: Path, location: str = "default", force: bool = False) -> None:
    settings = load_as(Concealer, location, "numpy").settings
    model = open_folder(location)
    golden_vectors(model)
    precisions = [name for name in precisions_within_tolerance(model, "litert") if name in _JAVA_PRECISIONS]
    if not precisions:
        raise ModelError(f"{model.location} has no int8 or float32 TFLite graphs; `concealnet export` writes them")
    graphs = model.manifest["graphs"][graph_name("litert", precisions[0])]["files"]
    here = Path(__file__).parent
    with new_folder(output, _MARKER, force) as kit:
        # File by file, so that the copy of a read-only install can be edited.
        for source in (here / "kit").rglob("*"):
            if source.is_file():
                target = kit / source.relative_to(here / "kit")
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, target)
        copy_model(model, kit / _ASSETS, [GOLDEN_FILE, *(graphs[name] for name in _LIVE_ENTRIES if name in graphs)])
        # A manifest may leave constants at the runtime's defaults, which Java does not repeat.
        (kit / _ASSETS / MANIFEST_FILE).write_text(json.dumps({**model.manifest, "stream": asdict(settings)}, indent=1))
        (kit / _MARKER).write_text(f"{needed_db(model, 'litert', precisions[0]):.1f}\n")
        sample = kit / "python-sample/src/main/python/sample"
        copy_model(model, sample / "model")
        shutil.copyfile(here / "sample.py", sample / "__init__.py")
        write_wheel(kit / "python-sample/wheels")
