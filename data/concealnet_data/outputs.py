"""Writes files and folders whole or not at all."""

import errno
import hashlib
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from concealnet.errors import InputError

from .audio.riff import finish_header
from .receipts import RECEIPT_FILE, files_in, own_files, write_receipt

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def check_free(path: Path, force: bool) -> None:
    """Lets a long job fail before it starts, rather than when it writes."""
    if path.exists() and not force:
        raise InputError(f"{path} exists already; pass --force to replace it")


def check_apart(outputs: Iterable[Path], inputs: Iterable[Path | None]) -> None:
    """Not even `force` may replace what a command reads, or a folder that holds it."""
    existing = [output for output in outputs if output.exists()]
    if not existing:  # The inputs may be every clip of a corpus.
        return
    read = [path.resolve() for path in inputs if path and path.exists()]
    for output in existing:
        if any(map(output.samefile, read)):
            raise InputError(f"{output} is an input, so it will not be replaced; choose another output")
        folder = output.resolve()
        if held := next((path for path in read if path.is_relative_to(folder)), None):
            raise InputError(f"{output} holds the input {held.name}, so it will not be replaced; choose another output")


def _staging_folder(path: Path) -> Path:
    return path.with_name(".partial-" + hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16])


def rescue_partial(path: Path) -> Path | None:
    """Saves what a killed writer of `path` left as <name>.interrupted-N. A live recording cannot be made again."""
    partial = _staging_folder(path) / path.name
    if not partial.is_file():
        return None
    with _locked(partial.parent, path):
        names = (path.with_stem(f"{path.stem}.interrupted-{number}") for number in count(1))
        finish_header(partial)
        return partial.rename(next(name for name in names if not name.exists()))


@contextmanager
def _staging(path: Path) -> Iterator[Path]:
    """A folder beside `path`, because a rename is atomic only within one file system.

    Its name is derived from `path`, so the next write clears what a killed one left. A lock refuses a second writer.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    folder = _staging_folder(path)
    with suppress(FileNotFoundError), _locked(folder, path):
        shutil.rmtree(folder)
    try:
        with ExitStack() as held:
            folder.mkdir(0o700)
            held.enter_context(_locked(folder, path))
            held.callback(shutil.rmtree, folder, ignore_errors=True)
            yield folder
    except OSError as error:
        if error.errno in _NO_ROOM and (not error.filename or folder.name in str(error.filename)):
            error.filename = str(path)
        raise


@contextmanager
def _locked(folder: Path, target: Path) -> Iterator[None]:
    """The lock ends with its process, however that dies. Windows needs none: it will not delete an open file."""
    with ExitStack() as held:
        if sys.platform != "win32":
            import fcntl

            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            held.callback(os.close, descriptor)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                if isinstance(error, BlockingIOError):  # Otherwise this file system has no locks.
                    raise InputError(f"{target} is being written already; wait, or choose another output") from None
        yield


@contextmanager
def new_file(path: Path, force: bool = False) -> Iterator[Path]:
    """Yields a path to write, of the same name, which becomes `path` if the block succeeds."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file, so it cannot be replaced by one")
    check_free(path, force)
    with _staging(path) as folder:
        yield folder / path.name
        (folder / path.name).replace(path)


def check_folder_free(path: Path, marker: str, force: bool) -> None:
    """Even `force` replaces only a folder in which ConcealNet wrote `marker`, a file that tells the folder's kind."""
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    if not (path / marker).is_file() or marker not in own_files(path):
        raise InputError(
            f"{path} exists and has no {marker} as ConcealNet wrote it, so it will not be replaced; "
            "choose another place"
        )
    check_free(path, force)


@contextmanager
def new_folder(path: Path, marker: str, force: bool = False) -> Iterator[Path]:
    """Yields an empty folder, which becomes `path` if the block succeeds. The user's files in `path` stay."""
    check_folder_free(path, marker, force)
    path = path.resolve()
    with _staging(path) as folder:
        fresh = folder / "new"
        fresh.mkdir()
        yield fresh
        write_receipt(fresh)
        own = own_files(path)
        if {entry.relative_to(path) for entry in path.rglob("*")} <= _with_parents(own):
            _swap(fresh, path, folder / "old")
        else:
            _merge(fresh, path, own, marker)


def _with_parents(names: Iterable[str]) -> set[Path]:
    return {part for name in map(Path, names) for part in (name, *name.parents[:-1])}


def _swap(fresh: Path, path: Path, old: Path) -> None:
    try:
        if path.exists():
            path.rename(old)
        fresh.replace(path)
    finally:
        if old.exists() and not path.exists():
            old.rename(path)


def _merge(fresh: Path, path: Path, own: set[str], marker: str) -> None:
    """Replaces file by file, so that the user's files never move, and no crash can lose them."""
    names = files_in(fresh)
    for part in sorted(_with_parents(names)):
        there = path / part
        is_shared_folder = there.is_dir() and not there.is_symlink() and (fresh / part).is_dir()
        if os.path.lexists(there) and part.as_posix() not in own and not is_shared_folder:
            raise InputError(
                f"{there} is not as ConcealNet wrote it, so it will not be replaced; move it, or choose another place"
            )
    for part in sorted(_with_parents(own - names), reverse=True):
        if part.as_posix() in own:
            (path / part).unlink()
        elif not any((path / part).iterdir()):
            (path / part).rmdir()
    for name in sorted(names, key=lambda name: name in (marker, RECEIPT_FILE)):
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (fresh / name).replace(path / name)
