"""The library on other processors and with other compilers."""

import ctypes
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import concealnet
from c_player import STRICT, build_program, every_sixth_lost, played, playing
from concealnet.dsp.agreement import agreement_db
from concealnet.nn.folder import open_folder
from concealnet_boards.golden import golden_vectors
from concealnet_export.c.library import library_files, write_files
from concealnet_export.c.native import build_native
from concealnet_export.golden.streams import golden_streams

pytestmark = pytest.mark.slow
ZIG = [sys.executable, "-m", "ziglang", "cc", "-O2", "-g0"]
MACHINES = {
    "x86-64": (["cc", "-O2"], [], {"avx2", "avx512"}),
    "x86-64 with avx2": (["cc", "-O2", "-DCONCEALNET_MAX_LANES=8"], [], {"avx2"}),
    "x86-64 with sse2": (["cc", "-O2", "-DCONCEALNET_MAX_LANES=4"], [], {"sse2"}),
    "plain C": (["cc", "-O2", "-DCONCEALNET_MAX_LANES=1"], [], {"scalar"}),
    "x86-64 by clang": ([*ZIG, "-target", "x86_64-linux-gnu"], [], {"avx2", "avx512"}),
    "x86-64 before avx": ([*ZIG, "-target", "x86_64-linux-gnu"], ["qemu-x86_64-static", "-cpu", "Nehalem"], {"sse2"}),
    "aarch64": ([*ZIG, "-target", "aarch64-linux-musl"], ["qemu-aarch64-static"], {"neon"}),
    "armhf": ([*ZIG, "-target", "arm-linux-musleabihf", "-mcpu=cortex_a7"], ["qemu-arm-static"], {"neon"}),
    "armhf without neon": (
        [*ZIG, "-target", "arm-linux-musleabihf", "-mcpu=arm1176jzf_s"],
        ["qemu-arm-static"],
        {"scalar"},
    ),
}


@cache
def files(name):
    return library_files(name, "emotion", [8000, 16000, 48000])


@pytest.mark.parametrize("name", ["default", "lstm"])
@pytest.mark.parametrize("machine", MACHINES)
def test_the_golden_vectors_pass(machine, name, tmp_path):
    compiler, emulator, vectors = MACHINES[machine]
    if emulator and not shutil.which(emulator[0]):
        pytest.skip("needs qemu-user-static")
    streams, emotion = golden_streams(golden_vectors(open_folder(name))), golden_vectors(open_folder("emotion"))
    with playing(*emulator, build_program(tmp_path, files(name), compiler)) as player:
        assert player.vectors() in vectors
        agreement = {part: stream.agreement_db(stream.play(player)) for part, stream in streams.items()}
        readings = player.stream().track(emotion["stream/audio"])
    assert agreement
    assert not {part: db for part, db in agreement.items() if db < streams[part].needed_db}
    found = np.column_stack([readings["arousal"], readings["valence"]])
    np.testing.assert_allclose(found, emotion["stream/readings"][:, :2], atol=0.05)


@pytest.mark.parametrize("target", ["aarch64-macos", "x86_64-macos", "x86_64-windows-gnu", "wasm32-wasi -msimd128"])
def test_it_links_for(target, tmp_path):
    assert build_program(tmp_path, files("default"), [*ZIG, "-target", *target.split()]).stat().st_size > 500_000


def test_the_native_backend_for_windows_exports_its_functions(tmp_path):
    (library,) = build_native(tmp_path, [*ZIG, "-target", "x86_64-windows-gnu"], ["emotion"])
    exports = subprocess.check_output(["objdump", "-p", library], text=True)
    assert all(f"] concealnet_{name}\n" in exports for name in ("graph", "graph_layout", "kernels", "emotion_create"))


@pytest.mark.parametrize("cpu", ["cortex_m4", "cortex_m55"])
def test_it_compiles_for(cpu, tmp_path):
    write_files(tmp_path, files("default"))
    target = ["-target", "thumb-linux-musleabihf", f"-mcpu={cpu}"]  # Zig has no headers for bare metal.
    for source in tmp_path.glob("src/*.c"):
        subprocess.run([*ZIG, *target, *STRICT, "-Iinclude", "-c", source, "-o", "object.o"], cwd=tmp_path, check=True)


def test_cmake_builds_it(tmp_path):
    write_files(tmp_path, files("lstm"))
    subprocess.run(["cmake", "-B", "build", "-DBUILD_SHARED_LIBS=ON"], cwd=tmp_path, check=True, capture_output=True)
    subprocess.run(["cmake", "--build", "build"], cwd=tmp_path, check=True, capture_output=True)
    assert ctypes.CDLL(tmp_path / "build/libconcealnet.so").concealnet_size(16000) > 0


def test_the_16_lane_kernels_keep_within_their_memory_and_agree_with_numpy(tmp_path, speech_at):
    """Neither qemu nor every test machine has AVX-512, so its instructions are stood in for."""
    shipped = files("default")
    only_widest = shipped | {
        f"src/{kind}_base.c": shipped[f"src/{kind}_avx512.c"].replace("_avx512", "_base").replace("HAS_AVX512", "1")
        for kind in ("concealer", "emotion")
    }
    stand_in = [f"-I{Path(__file__).parent / 'avx512'}", "-Dtarget(x)=unused", "-DCONCEALNET_MAX_LANES=4", "-Wno-psabi"]
    model, tracker = concealnet.load("default", "numpy"), concealnet.load("emotion", "numpy")
    with playing(build_program(tmp_path, only_widest, ["gcc", "-O0", "-fsanitize=address", *stand_in])) as player:
        for rate in (8000, 16000, 48000):
            audio = speech_at(rate)
            for two_sided in (False, True):
                calls = every_sixth_lost(audio[: 2 * rate], rate, two_sided)
                found, expected = (played(maker.stream(rate), calls)[4::6] for maker in (player, model))
                assert agreement_db(expected, found) > 20
            arousal = [reading.arousal for reading in tracker.track(audio[:rate], rate)]
            np.testing.assert_allclose(player.track(audio[:rate])["arousal"], arousal, atol=0.05)
