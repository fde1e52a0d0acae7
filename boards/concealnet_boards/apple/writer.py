"""Fills the package's template with the C library."""

from collections.abc import Sequence
from pathlib import Path

from concealnet_export.c.library import library_files, write_files

from ..folders import board_folder, copy_template, kit_models


def write_package(output: Path, models: Sequence[str], rates: Sequence[int], force: bool = False) -> None:
    with board_folder(output, "Package.swift", models, force) as package:
        copy_template(Path(__file__).parent / "package", package)
        files = library_files(*kit_models(models), rates)
        # SwiftPM warns of any file in a target that it cannot compile.
        sources = {name: text for name, text in files.items() if name.endswith((".c", ".h"))}
        write_files(package / "Sources/CConcealNet", sources)
