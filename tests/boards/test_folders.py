"""What `--force` may replace, in the commands that write a kit. The C library and its compiler are left out."""

import shutil

import pytest

from concealnet.nn.folder import open_folder
from concealnet_boards import zig
from concealnet_boards.android import writer as android
from concealnet_boards.apple import writer as apple
from concealnet_boards.pi import bundle
from concealnet_boards.web import writer as web
from concealnet_cli.main import main

# Each command, with a file that it writes and that a user's own project would have too.
COMMANDS = {"android": "settings.gradle", "apple": "Package.swift", "web": "index.html", "pi bundle": "install.py"}
pytestmark = pytest.mark.parametrize(("command", "name"), COMMANDS.items())


@pytest.fixture
def write(command, tmp_path, monkeypatch):
    for writer in (android, apple, web):
        monkeypatch.setattr(writer, "library_files", lambda *_: {"include/concealnet.h": ""})
    monkeypatch.setattr(zig, "compiler", lambda target: [])
    monkeypatch.setattr(zig, "compile_library", lambda _, folder, options: open(options[-1], "w").close())  # noqa: PTH123
    monkeypatch.setattr(bundle, "_download", lambda *_: [])
    monkeypatch.setattr(bundle, "_compile_native", lambda *_: None)
    monkeypatch.setattr(android, "write_wheel", lambda _: None)
    monkeypatch.setattr(bundle, "write_wheel", lambda folder: folder)
    words = ["board", *command.split(), *["--arch=arm64"] * (command == "pi bundle"), "--model=lstm"]
    return lambda *options: main([*words, "-o", str(tmp_path), *options])


def test_a_users_own_project_is_never_replaced(write, name, tmp_path):
    (tmp_path / name).write_text("mine")
    assert write("--force") == 1
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_force_keeps_what_the_user_added_or_edited(write, name, tmp_path):
    assert write() == 0
    (tmp_path / "notes.txt").write_text("mine")
    assert (write(), write("--force")) == (1, 0)
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert write("--force", f"--model={shutil.copytree(open_folder('lstm').location, tmp_path / 'mine')}") == 1
    (tmp_path / name).write_text("edited")
    assert write("--force") == 1
    assert (tmp_path / name).read_text() == "edited"
