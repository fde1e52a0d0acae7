"""Compiles the C library to WebAssembly, and puts it beside the module and the page."""

import re
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from tempfile import TemporaryDirectory

from concealnet_export.c.library import HEADER, library_files, write_files

from .. import zig
from ..folders import board_folder, copy_template, kit_models

_WASM_FILE = "concealnet.wasm"
_DEMO_RATES = (16000, 48000)  # of latency.js, and of the page


def write_site(output: Path, models: Sequence[str], rates: Sequence[int], force: bool = False) -> None:
    compiler = zig.compiler("wasm32-wasi")
    with board_folder(output, _WASM_FILE, models, force) as site, TemporaryDirectory() as scratch:
        copy_template(Path(__file__).parent / "site", site)
        write_files(site, {"speech.flac": (resources.files("concealnet_data.audio") / "speech.flac").read_bytes()})
        files = library_files(*kit_models(models), [*rates, *_DEMO_RATES])
        write_files(Path(scratch), files)
        functions = {"malloc", "free", *re.findall(r"\b(concealnet_\w+)\([^)]*\);", files[HEADER])}
        options = ["-msimd128", "-mexec-model=reactor", *(f"-Wl,--export={name}" for name in sorted(functions))]
        zig.compile_library(compiler, Path(scratch), [*options, "-o", str(site / _WASM_FILE)])
