"""Builds the libraries of Python's native backend. `python -m concealnet_export.c.native` rebuilds them in place."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from concealnet.dsp.pcm import MODEL_RATE, SAMPLE_RATES
from concealnet.errors import ConcealNetError
from concealnet.nn.backends.native import LIBRARIES, library_name
from concealnet.nn.folder import ModelFolder, open_folder, shipped_names

from .library import Location, compiled, files_of, write_files

_FLAGS = ("-std=c99", "-O2", "-g0", "-fPIC", "-fno-asynchronous-unwind-tables", "-Iinclude")


class CompilerError(ConcealNetError):
    """There is no C compiler, or it failed."""


def host_compiler() -> list[str]:
    if named := os.environ.get("CC"):
        return shlex.split(named)
    if found := next(filter(shutil.which, ("cc", "gcc", "clang")), None):
        return [found]
    raise CompilerError("there is no C compiler; install gcc or clang, or name one in CC")


def build_native(folder: Path, compiler: Sequence[str] = (), models: Iterable[Location] = ()) -> list[Path]:
    """Compiles one library for each model, by default the shipped ones. They need no Python headers."""
    compiler, built = compiler or host_compiler(), []
    folder.mkdir(parents=True, exist_ok=True)
    for model in map(open_folder, models or shipped_names()):
        built.append(folder / library_name(model))
        compile_shared(_sources(model), built[-1], compiler)
    return built


def compile_shared(files: dict[str, str], library: Path, compiler: Sequence[str]) -> None:
    """`files` are a generated library's. An older `library` is replaced whole, since a process may have it open."""
    with tempfile.TemporaryDirectory(dir=library.parent) as work, ThreadPoolExecutor(os.cpu_count()) as pool:

        def run(*arguments: str) -> None:
            try:
                done = subprocess.run([*compiler, *arguments], cwd=work, capture_output=True, text=True)
            except OSError as error:
                raise CompilerError(f"cannot run {compiler[0]}: {error}") from None
            if done.returncode:
                raise CompilerError(f"{shlex.join(compiler)} failed: {done.stderr.strip()[-2000:]}")

        write_files(Path(work), files)
        sources = [name for name in files if name.endswith(".c")]
        list(pool.map(lambda source: run(*_FLAGS, "-c", source, "-o", source + ".o"), sources))
        run("-shared", "-s", *(source + ".o" for source in sources), "-o", "library.so", "-lm")
        Path(work, "library.so").replace(library)


def _sources(model: ModelFolder) -> dict[str, str]:
    """The library, with a way to each of the cell's graphs: look-ahead and emotion call those from Python."""
    kind = model.manifest["kind"]
    program = compiled(model, SAMPLE_RATES if kind == "concealer" else [MODEL_RATE])
    for entry in model.cell.entries:
        program.graph(entry)
    names = [f"graph_{entry}" for entry in program.graphs]
    program.routines["graphs"], program.sizes["GRAPHS"] = "{" + ", ".join(names) + "}", len(names)
    layout = {
        entry: (outputs, program.module.scratch_floats[name])
        for name, (entry, outputs) in zip(names, program.graphs.items(), strict=True)
    }
    binding = (
        f'#include "{kind}.h"\n'
        f"const char *concealnet_graph_layout(void) {{ return {json.dumps(json.dumps(layout))}; }}\n"
        f"Routine *concealnet_graph(int index) {{ return {program.prefix}_routines.graphs[index]; }}\n"
        f"const Kernels *concealnet_kernels(void) {{ return FASTEST({program.prefix}_kernels); }}\n"
    )
    return files_of([program]) | {"src/python.c": binding}


if __name__ == "__main__":
    for stale in set(LIBRARIES.glob("*.so")) - set(build_native(LIBRARIES)):
        stale.unlink()
