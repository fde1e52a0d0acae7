"""ConcealNet as users install it: away from the checkout, with numpy and nothing else."""

import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import numpy as np
import pytest

import concealnet
from concealnet_boards.wheel import write_wheel
from concealnet_data.audio.reading import bundled_speech
from environments import PI_PYTHON, bare_python

PROJECT = Path(__file__).parents[2]
CONCEALS = """
import numpy as np, concealnet
assert {checkout!r} not in concealnet.__file__
for name in ("default", "lstm"):
    model = concealnet.load(name)
    assert model.backend == {{backend!r}}
    stream = model.stream()
    stream.process((8000 * np.sin(np.arange(3200) * 0.08)).astype(np.int16))
    assert stream.conceal(320).std() > 500
""".format(checkout=str(PROJECT / "runtime"))


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def pip_install(python, *arguments, **options):
    run(sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-compile", *arguments, **options)


def python_with_numpy(folder):
    """This environment's numpy, so that nothing is downloaded."""
    python = bare_python(folder)
    packages = Path(run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip())
    for part in Path(np.__file__).parents[1].glob("numpy[.-]*"):
        (packages / part.name).symlink_to(part)
    (packages / "numpy").symlink_to(Path(np.__file__).parent)
    return python


def build_wheel(folder, **environment):
    run(
        sys.executable,
        "-m",
        "hatchling",
        "build",
        "-t",
        "wheel",
        "-d",
        folder,
        cwd=PROJECT,
        env=os.environ | environment,
    )
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build_wheel(tmp_path_factory.mktemp("dist"), CONCEALNET_NATIVE="skip")


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    python = python_with_numpy(tmp_path_factory.mktemp("venv"))
    pip_install(python, "--no-index", wheel)  # which fails if it needs more than numpy
    return python


def test_the_wheel_is_pure_and_under_13_mb(wheel):
    assert wheel.name.endswith("-py3-none-any.whl")
    assert wheel.stat().st_size < 13e6


def test_the_wheel_conceals_with_numpy_alone(installed, tmp_path):
    run(installed, "-I", "-c", CONCEALS.format(backend="numpy"), cwd=tmp_path)


@pytest.mark.parametrize(
    ("command", "extra"),
    [
        ("demo -o demo.html", "cli"),
        ("export default -o model", "export"),
        ("board web -o site", "boards"),
        ("board pi bundle --arch arm64 -o pi", "cli"),
    ],
)
def test_a_command_names_the_extra_that_it_lacks(installed, tmp_path, command, extra):
    program = installed.with_name("concealnet")
    result = subprocess.run([program, *command.split()], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.endswith(f'pip install ".[{extra}]"\n')
    assert result.stderr.count("\n") == 1


def repacked_by(python, folder):
    script = f"import sys; sys.path.append({sysconfig.get_path('purelib')!r}); "  # for the `wheel` package
    script += "import pathlib, concealnet_boards.wheel as wheel; print(wheel.write_wheel(pathlib.Path.cwd()))"
    return zipfile.ZipFile(run(python, "-I", "-c", script, cwd=folder).strip())


def test_an_installed_copy_packs_the_same_wheel_again(wheel, installed, tmp_path):
    repacked = repacked_by(installed, tmp_path)
    original = zipfile.ZipFile(wheel)
    assert sorted(repacked.namelist()) == sorted(original.namelist())
    for name in original.namelist():
        assert repacked.read(name) == original.read(name) or name.endswith(("/RECORD", "/WHEEL")), name


def test_pip_installs_the_wheel_that_board_commands_pack(tmp_path):
    python = python_with_numpy(tmp_path / "venv")
    pip_install(python, "--no-index", write_wheel(tmp_path))
    assert run(python.with_name("concealnet"), "--version").strip() == concealnet.__version__


@pytest.mark.parametrize("zipped", [False, True])
def test_the_runtime_folder_alone_is_a_complete_install(tmp_path, zipped):
    app = tmp_path / "app"
    shutil.copytree(
        PROJECT / "runtime/concealnet", app / "concealnet", ignore=shutil.ignore_patterns("__pycache__", "native")
    )
    place = shutil.make_archive(app, "zip", app) if zipped else app
    before = sorted(app.rglob("*"))
    script = f"import sys; sys.path.append({str(place)!r})" + CONCEALS.format(backend="numpy")
    run(python_with_numpy(tmp_path / "venv"), "-IB", "-c", script)
    assert sorted(app.rglob("*")) == before  # so a read-only place will do


@pytest.mark.slow
def test_a_git_url_installs_with_numpy_alone(tmp_path):
    if not (PROJECT / ".git").exists():
        pytest.skip("needs a git clone")
    python = bare_python(tmp_path / "venv")
    pip_install(python, f"git+{PROJECT.as_uri()}")
    run(python, "-I", "-c", CONCEALS.format(backend="native"), cwd=tmp_path)
    listing = "from importlib.metadata import distributions; print(*sorted(each.name for each in distributions()))"
    assert run(python, "-I", "-c", listing).split() == ["concealnet", "numpy"]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which(PI_PYTHON), reason="needs the Python of Raspberry Pi OS Bookworm")
@pytest.mark.parametrize("numpy", ["1.24", "1.26"])
def test_the_runtime_gives_the_same_audio_on_old_numpy(wheel, tmp_path, numpy):
    python = bare_python(tmp_path / "venv", PI_PYTHON)
    pip_install(python, wheel, f"numpy=={numpy}.*")
    assert run(python.with_name("concealnet"), "board", "check", "--model", *concealnet.nn.folder.shipped_names())
    np.save(tmp_path / "speech.npy", bundled_speech()[8000:32000])
    script = """
import sys, numpy as np, concealnet
audio, lost, fixed = np.load("speech.npy"), np.arange(24000) % 4000 > 3700, []
for rate in (8000, 16000, 48000):
    for samples, scale in ((audio, 1), (audio.astype(float), 1), ((audio * 32768).astype(np.int16), 32768)):
        repaired = concealnet.load(backend="numpy").repair(samples * ~lost, lost, rate)
        assert repaired.dtype == samples.dtype
        fixed.append(repaired / scale)
np.save(sys.argv[1], fixed)
"""
    for interpreter, name in ((python, "old.npy"), (sys.executable, "current.npy")):
        run(interpreter, "-I", "-W", "error", "-c", script, name, cwd=tmp_path)
    np.testing.assert_allclose(np.load(tmp_path / "old.npy"), np.load(tmp_path / "current.npy"), atol=1e-3)


@pytest.mark.slow
def test_the_platform_wheel_runs_natively_and_packs_a_pure_one_for_boards(tmp_path):
    compiled, python = build_wheel(tmp_path, CONCEALNET_NATIVE="require"), python_with_numpy(tmp_path / "venv")
    assert "-py3-none-" in compiled.name
    assert "-any" not in compiled.name
    pip_install(python, "--no-index", compiled)
    run(python, "-I", "-c", CONCEALS.format(backend="native"), cwd=tmp_path)
    assert not [name for name in repacked_by(python, tmp_path).namelist() if name.endswith(".so")]


@pytest.mark.slow
def test_without_a_compiler_the_wheel_is_pure(tmp_path):
    assert build_wheel(tmp_path, CC="no-such-compiler").name.endswith("-py3-none-any.whl")
