"""From a name or a folder to a model of the right kind."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, TypeVar, Unpack, overload

from .errors import ModelError
from .nn.backends import GRAPH_FORMATS, Engine, graph_name, open_engine
from .nn.backends.accelerator import Accelerator, chosen_accelerator
from .nn.folder import CELL_KINDS, WEIGHTS_FILE, ModelFolder, build_cell, open_folder
from .nn.model import Model
from .plc.concealer import Concealer

if TYPE_CHECKING:
    from .emotion.model import EmotionModel

Kind = TypeVar("Kind", bound=Model)


class _Acceleration(TypedDict, total=False):
    delegate: str | None
    provider: str | None
    options: Mapping[str, str] | None


@overload
def load(
    model: Literal["default", "lstm"] = ...,
    backend: str = ...,
    precision: str | None = ...,
    **accelerator: Unpack[_Acceleration],
) -> Concealer: ...
@overload
def load(
    model: Literal["emotion"], backend: str = ..., precision: str | None = ..., **accelerator: Unpack[_Acceleration]
) -> "EmotionModel": ...
@overload
def load(
    model: str | os.PathLike[str], backend: str = ..., precision: str | None = ..., **accelerator: Unpack[_Acceleration]
) -> Any: ...
def load(
    model: str | os.PathLike[str] = "default",
    backend: str = "auto",
    precision: str | None = None,
    **accelerator: Unpack[_Acceleration],
) -> Any:
    """Loads a shipped model by name, or a model folder.

    `backend` is "numpy", "litert" or "onnx"; "auto" picks the fastest that is installed and that the folder has
    graphs for. `precision` is "int8", "float32", "float16", "full-int8" or "16x8", by default the first of those that
    the folder has and that loses little against float.

    `delegate` (a LiteRT delegate's library) or `provider` (an onnxruntime execution provider) runs the graphs on an
    accelerator, which is given `options`. Loading fails if it cannot; `model.placement` tells how much it took.
    """
    folder = open_folder(model)
    return _open_model(folder, backend, precision, chosen_accelerator(**accelerator))


def _open_model(folder: ModelFolder, backend: str, precision: str | None, accelerator: Accelerator | None) -> Model:
    engine = open_engine(folder, backend, precision, accelerator)
    files = {WEIGHTS_FILE: folder.files[WEIGHTS_FILE]}
    if engine.backend in GRAPH_FORMATS:
        graphs = folder.manifest["graphs"][graph_name(engine.backend, engine.precision)]["files"]
        files |= {graphs[entry]: folder.files[graphs[entry]] for entry in folder.cell.entries}
    reopen = partial(
        _reopen, str(folder.location), folder.manifest, files, engine.backend, engine.precision, accelerator
    )
    return _class_of(folder.manifest["kind"])(folder.manifest, engine, reopen=reopen)


def _reopen(
    location: str,
    manifest: Mapping[str, Any],
    files: Mapping[str, bytes],
    backend: str,
    precision: str,
    accelerator: Accelerator | None,
) -> Model:
    """Unpickles a model. It reads no file, as the folder may be gone, or on another machine."""
    folder = ModelFolder(Path(location), manifest, build_cell(manifest["cell"], manifest["config"]), files)
    return _open_model(folder, backend, precision, accelerator)


def load_as(kind: type[Kind], model: str | os.PathLike[str], backend: str = "auto") -> Kind:
    """Like `load`, for callers that can use only one kind of model."""
    loaded = load(model, backend)
    if not isinstance(loaded, kind):
        wanted = " or ".join(name for name in dict.fromkeys(CELL_KINDS.values()) if issubclass(_class_of(name), kind))
        raise ModelError(f"{model} is of kind {loaded.manifest['kind']}, but this needs a model of kind {wanted}")
    return loaded


def assemble(manifest: Mapping[str, Any], engine: Engine) -> Model:
    return _class_of(manifest["kind"])(manifest, engine)


def _class_of(kind: str) -> type[Model]:
    if kind == "concealer":
        return Concealer
    from .emotion import EmotionModel, EndToEnd, Profile  # Only now, because most apps never need them.

    return {"emotion": EmotionModel, "profile": Profile, "end-to-end": EndToEnd}[kind]
