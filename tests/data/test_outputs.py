import shutil

import pytest

from concealnet.errors import InputError
from concealnet.nn.folder import SHIPPED
from concealnet_data.outputs import check_apart, new_file, new_folder


def write(path, text, force=False, then=lambda: None):
    with new_file(path, force) as staged:
        staged.write_text(text)
        then()


def fill(path, name, force=False):
    with new_folder(path, "marker", force) as staged:
        (staged / "marker").touch()
        (staged / name).parent.mkdir(exist_ok=True)
        (staged / name).touch()


def listing(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("[!.]*"))


def rewrite(path, marker):
    with new_folder(path, marker, force=True) as staged:
        (staged / marker).parent.mkdir(parents=True, exist_ok=True)
        (staged / marker).write_text("new")


def test_a_file_is_replaced_only_by_force(tmp_path):
    path = tmp_path / "deep" / "a.txt"
    write(path, "first")
    with pytest.raises(InputError, match="--force"):
        write(path, "second")
    assert path.read_text() == "first"
    write(path, "third", force=True)
    assert path.read_text() == "third"


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    write(tmp_path / "a.txt", "first")
    with pytest.raises(ZeroDivisionError):
        write(tmp_path / "a.txt", "half", force=True, then=lambda: 1 / 0)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["first"]


def test_force_never_replaces_other_work(tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(InputError, match="has no marker"):
        fill(tmp_path, "new", force=True)
    with pytest.raises(InputError, match="not a regular file"):
        write(tmp_path, "text", force=True)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


def test_a_folder_is_replaced_whole(tmp_path):
    fill(tmp_path / "model", "old")
    with pytest.raises(InputError, match="--force"):
        fill(tmp_path / "model", "new")
    fill(tmp_path / "model", "new", force=True)
    assert listing(tmp_path) == ["model", "model/marker", "model/new"]


@pytest.mark.parametrize("content", ['{"name": "My app", "files": {"index.html": ""}}', "[]", "", '{"cell": []}'])
def test_a_manifest_of_another_program_is_not_a_model(tmp_path, content):
    (tmp_path / "manifest.json").write_text(content)
    (tmp_path / "index.html").touch()
    with pytest.raises(InputError, match="will not be replaced"):
        rewrite(tmp_path, "manifest.json")
    assert listing(tmp_path) == ["index.html", "manifest.json"]
    assert (tmp_path / "manifest.json").read_text() == content


def test_the_users_files_outlive_a_model(tmp_path):
    model = shutil.copytree(SHIPPED / "lstm", tmp_path / "model")
    (model / "notes.txt").write_text("mine")
    (model / "empty").mkdir()
    (model / "link").symlink_to(tmp_path)
    rewrite(model, "manifest.json")
    assert listing(model) == ["empty", "link", "manifest.json", "notes.txt"]
    assert [(model / name).read_text() for name in ("manifest.json", "notes.txt")] == ["new", "mine"]


def test_the_users_files_outlive_each_rewrite_of_a_kit(tmp_path):
    fill(tmp_path, "src/old.c")
    (tmp_path / "src/mine.c").touch()
    fill(tmp_path, "lib/new.c", force=True)
    fill(tmp_path, "newer.c", force=True)
    assert listing(tmp_path) == ["marker", "newer.c", "src", "src/mine.c"]


@pytest.mark.parametrize("name", ["edited.c", "added.c"])
def test_a_users_file_in_the_way_stops_the_rewrite(tmp_path, name):
    fill(tmp_path, "edited.c")
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=f"{name} is not as ConcealNet wrote it"):
        fill(tmp_path, name, force=True)
    assert (tmp_path / name).read_text() == "mine"
    assert (tmp_path / "edited.c").exists()


def test_nothing_is_written_through_a_link(tmp_path):
    fill(tmp_path / "kit", "old.c")
    (tmp_path / "kit/src").symlink_to(tmp_path)
    with pytest.raises(InputError, match="src is not as ConcealNet wrote it"):
        fill(tmp_path / "kit", "src/new.c", force=True)


def test_an_input_is_known_under_another_name(tmp_path):
    (tmp_path / "in.wav").touch()
    (tmp_path / "link.wav").symlink_to(tmp_path / "in.wav")
    check_apart([tmp_path / "out.wav"], [tmp_path / "in.wav", None])
    with pytest.raises(InputError, match="is an input"):
        check_apart([tmp_path / "in.wav"], [tmp_path / "link.wav"])
