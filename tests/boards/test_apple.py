import shutil
import subprocess

import pytest

from boards.bindings import PLAYERS, RATES, assert_plays_like_python, each_kind_of_call
from boards.debian_roots import need
from concealnet_cli.main import main

APP = """// swift-tools-version:5.5
import PackageDescription
let package = Package(
    name: "Player",
    dependencies: [.package(path: "../ConcealNet")],
    targets: [.executableTarget(name: "Player", dependencies: ["ConcealNet"])]
)
"""


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("apple") / "ConcealNet"
    assert main(["board", "apple", *RATES, "-o", str(folder)]) == 0
    return folder


@pytest.fixture(scope="module")
def player(package):
    """An app that depends on the package, in a debug build."""
    need("swift")
    app = package.with_name("app")
    (app / "Sources/Player").mkdir(parents=True)
    (app / "Package.swift").write_text(APP)
    shutil.copy(PLAYERS / "main.swift", app / "Sources/Player")
    subprocess.run(["swift", "build", "--jobs", "1", "--package-path", app], check=True)
    return ["swift", "run", "--skip-build", "--package-path", app, "Player"]


def test_the_c_target_holds_what_swiftpm_compiles_and_nothing_else(package):
    target = package / "Sources/CConcealNet"
    assert {path.suffix for path in target.rglob("*.*")} == {".c", ".h"}
    assert [path.name for path in (target / "include").iterdir()] == ["concealnet.h"]


@pytest.mark.slow
@each_kind_of_call
def test_swift_plays_and_hears_what_python_does(player, sample_rate, sides, tmp_path):
    assert_plays_like_python(player, sample_rate, sides, tmp_path)
