"""Fills a board's folder: with a template or a model."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from concealnet.nn.folder import MANIFEST_FILE, ModelFolder, shipped_names
from concealnet_data.outputs import check_apart, new_folder
from concealnet_export.c.library import by_kind, write_files


@contextmanager
def board_folder(output: Path, marker: str, models: Iterable[str], force: bool) -> Iterator[Path]:
    """Like `new_folder`, but never replaces a folder that holds one of `models`."""
    check_apart([output], [Path(model) for model in models if model not in shipped_names()])
    with new_folder(output, marker, force) as folder:
        yield folder


def kit_models(models: Sequence[str]) -> tuple[str, str]:
    """A kit holds a concealer and an emotion model. The shipped ones stand in for any that `models` lacks."""
    concealer, emotion = by_kind(models)
    return str(concealer or "default"), str(emotion or "emotion")


def copy_template(template: Path, folder: Path) -> None:
    """Contents only, so that the copy of a read-only install can be edited."""
    paths = filter(Path.is_file, template.rglob("*"))
    write_files(folder, {path.relative_to(template).as_posix(): path.read_bytes() for path in paths})


def copy_model(model: ModelFolder, folder: Path) -> None:
    """The manifest and the files that it lists. Nothing else in the model's folder travels."""
    write_files(folder, {**model.files, MANIFEST_FILE: (model.location / MANIFEST_FILE).read_bytes()})
