"""Generates and compiles the native backend. Without a compiler the package is still built, and runs on numpy.

CONCEALNET_NATIVE=require makes that an error, and CONCEALNET_NATIVE=skip builds a wheel for any platform.
"""

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import sys_tags


class NativeHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        if (wish := os.environ.get("CONCEALNET_NATIVE")) == "skip":
            return
        sys.path[:0] = [str(Path(self.root, part)) for part in ("runtime", "export")]
        from concealnet.nn.backends.native import LIBRARIES
        from concealnet_export.c.native import CompilerError, build_native

        try:
            libraries = build_native(LIBRARIES if version == "editable" else Path(self._scratch.name))
        except CompilerError as error:
            if wish == "require":
                raise
            self.app.display_warning(f"Building without the native backend: {error}")
            return
        if version != "editable":
            build_data["force_include"] |= {str(path): f"concealnet/native/{path.name}" for path in libraries}
            # ctypes loads them, so one wheel serves every Python. auditwheel finds its manylinux tag.
            platform = next(
                tag.platform for tag in sys_tags() if not tag.platform.startswith(("manylinux", "musllinux"))
            )
            build_data.update(pure_python=False, tag=f"py3-none-{platform}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
