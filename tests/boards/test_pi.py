"""What needs neither a network nor an emulator. These bundles lack the other wheels and the native library."""

import hashlib
import json
import lzma
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import sysconfig
import tarfile
from pathlib import Path

import pytest

from boards.debian_roots import need
from boards.pi_images import ROOT_OFFSET, make_base, unpack_root
from concealnet.nn.folder import open_folder
from concealnet_boards.pi import bundle, install
from concealnet_cli.main import main

LSTM = str(open_folder("lstm").location)


@pytest.fixture
def no_downloads(monkeypatch):
    monkeypatch.setattr(bundle, "_download", lambda *_: [])
    monkeypatch.setattr(bundle, "_compile_native", lambda *_: None)


@pytest.fixture
def base(tmp_path, no_downloads):
    need("debugfs", "mke2fs")
    (tmp_path / "out").mkdir()
    return lambda **options: make_base(tmp_path, **options)


def pi(*arguments):
    return main(["board", "pi", *map(str, arguments)])


def test_an_image_gains_the_bundle_and_an_enabled_unit_and_nothing_else_changes(base, tmp_path, capsys):
    original = base(arch="armhf", release="trixie", packages=["python3-numpy", "libsndfile1", "libopus0", "cloud-init"])
    before, output = original.read_bytes(), tmp_path / "out/pi.img"
    model = shutil.copytree(LSTM, tmp_path / 'my "model"')
    assert pi("image", original, "-o", output, "--model", model) == 0
    assert capsys.readouterr().out.endswith("can fetch: python3-cffi-backend libportaudio2\n")
    assert original.read_bytes() == before
    assert output.stat().st_size == len(before)
    assert output.read_bytes()[:ROOT_OFFSET] == before[:ROOT_OFFSET]
    (listed,) = json.loads(output.with_suffix(".rpi-imager-manifest").read_text())["os_list"]
    assert (listed["url"], listed["init_format"]) == (output.as_uri(), "cloudinit-rpi")
    assert listed["extract_sha256"] == hashlib.sha256(output.read_bytes()).hexdigest()
    root = unpack_root(output, tmp_path / "unpacked")
    link = root / "etc/systemd/system/multi-user.target.wants/concealnet-install.service"
    assert "install.py --system" in (root / link.readlink().relative_to("/")).read_text()
    with tarfile.open(root / "var/lib/concealnet-bundle.tar") as archive:
        contents = json.load(archive.extractfile("bundle.json"))
        assert 'models/my "model"/manifest.json' in archive.getnames()
    assert (contents["arch"], list(contents["wheels"])) == ("armhf", ["3.13"])

    assert pi("image", output, "-o", tmp_path / "out/again.img") == 0
    with tarfile.open(
        unpack_root(tmp_path / "out/again.img", tmp_path / "again") / "var/lib/concealnet-bundle.tar"
    ) as archive:
        assert not [name for name in archive.getnames() if name.startswith("models")]


def test_an_image_is_read_as_it_is_downloaded(base, tmp_path, capsys):
    packed = tmp_path / "base.img.xz"
    packed.write_bytes(lzma.compress(base(megabytes=40).read_bytes(), preset=0))
    assert pi("image", packed, "-o", tmp_path / "out/pi.img") == 0
    assert (unpack_root(tmp_path / "out/pi.img", tmp_path / "unpacked") / "var/lib/concealnet-bundle.tar").is_file()
    assert '"init_format": "systemd"' in (tmp_path / "out/pi.rpi-imager-manifest").read_text()
    packed.write_bytes(packed.read_bytes()[:-100])
    assert pi("image", packed, "-o", tmp_path / "out/cut.img") == 1
    assert "download it again" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"megabytes": 16}, "MB free"), ({"arch": "amd64"}, "is for amd64"), ({"release": "bullseye"}, "holds bullseye")],
)
def test_an_unfit_image_is_refused_and_leaves_nothing(base, tmp_path, capsys, options, cause):
    assert pi("image", base(**options), "-o", tmp_path / "out/pi.img") == 1
    assert cause in capsys.readouterr().err
    assert not list((tmp_path / "out").iterdir())


def test_only_a_new_regular_file_is_written(base, tmp_path, capsys):
    original = base(megabytes=16)
    os.mkfifo(tmp_path / "device.img")
    (tmp_path / "alias.img").symlink_to(original)
    (tmp_path / "cut.img").write_bytes(original.read_bytes()[: 8 << 20])
    (tmp_path / "text.img").write_text("not an image")
    for source, output, cause in [
        (original, "alias.img", "is an input"),
        (original, "device.img", "not a regular file"),
        (original, "sdb", "ends in .img"),
        ("device.img", "out/pi.img", "is not a file"),
        ("cut.img", "out/pi.img", "is damaged"),
        ("text.img", "out/pi.img", "no Linux partition"),
    ]:
        assert pi("image", tmp_path / source, "-o", tmp_path / output, "--force") == 1
        assert cause in capsys.readouterr().err


def test_a_bundle_that_cannot_be_fetched_leaves_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    assert pi("bundle", "--arch", "arm64", "-o", tmp_path / "bundle") == 1
    assert "pip could not fetch" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.fixture
def installer(tmp_path, no_downloads, monkeypatch):
    """Runs install.py as if this machine were a 64-bit Pi, on the libraries that it has."""
    assert pi("bundle", "--arch", "arm64", "-o", tmp_path / "bundle", "--model", LSTM) == 0
    monkeypatch.setitem(install.ARCHES, sysconfig.get_config_var("MULTIARCH"), "arm64")
    monkeypatch.setattr(install, "__file__", str(tmp_path / "bundle/install.py"))
    listing = tmp_path / "bundle/bundle.json"
    contents = json.loads(listing.read_text())
    contents["wheels"]["{}.{}".format(*sys.version_info)] = contents["wheels"]["3.11"]
    listing.write_text(json.dumps(contents))

    def run(prefix):
        monkeypatch.setattr(sys, "argv", ["install.py", f"--prefix={prefix}"])
        return install.main()

    return run


def test_an_upgrade_keeps_models_and_a_failed_one_keeps_everything(installer, tmp_path, capfd):
    prefix = tmp_path / "home/concealnet"
    assert installer(prefix) == 0
    (prefix / "models/lstm").rename(prefix / "models/earlier")
    (prefix / "lib/stale.py").touch()
    assert installer(prefix) == 0
    assert sorted(path.name for path in (prefix / "models").iterdir()) == ["earlier", "lstm"]
    assert not (prefix / "lib/stale.py").exists()

    before = sorted(prefix.parent.rglob("*"))
    (tmp_path / "bundle/models/lstm/weights.npz").write_bytes(b"cut short")
    assert installer(prefix) == 1
    assert "nothing was installed" in capfd.readouterr().err
    assert sorted(prefix.parent.rglob("*")) == before
    assert installer(tmp_path) == 1
    assert "holds other files" in capfd.readouterr().err


def test_the_installer_names_what_a_32_bit_system_lacks(installer, tmp_path, monkeypatch, capfd):
    monkeypatch.setitem(install.ARCHES, sysconfig.get_config_var("MULTIARCH"), "armhf")
    assert installer(tmp_path / "prefix") == 1
    assert "this bundle is for arm64, but this system is armhf" in capfd.readouterr().err
    listing = tmp_path / "bundle/bundle.json"
    listing.write_text(listing.read_text().replace("arm64", "armhf"))
    monkeypatch.setattr(install, "find_spec", lambda module: None)
    assert installer(tmp_path / "prefix") == 1
    assert "sudo apt install python3-numpy python3-cffi-backend" in capfd.readouterr().err
    assert not (tmp_path / "prefix").exists()


@pytest.mark.parametrize(("machine", "processor"), [("armv6l", "armv6"), ("armv7l", "armv7"), ("aarch64", "armv7")])
def test_32_bit_pi_os_gets_the_library_that_its_processor_can_run(monkeypatch, machine, processor):
    monkeypatch.setitem(install.ARCHES, sysconfig.get_config_var("MULTIARCH"), "armhf")
    monkeypatch.setattr(install.platform, "machine", lambda: machine)
    assert install._processor() == processor
    assert processor in bundle._NATIVE["armhf"]


@pytest.mark.parametrize(
    ("options", "has_zig", "litert"),
    [([], True, False), (["--litert"], True, True), ([], False, True)],
)
def test_litert_comes_along_only_where_it_is_needed(no_downloads, tmp_path, monkeypatch, options, has_zig, litert):
    asked = []
    monkeypatch.setattr(bundle, "_download", lambda _, requirements, *__: asked.extend(requirements) or [])
    monkeypatch.setattr(bundle, "write_wheel", lambda folder: folder)
    monkeypatch.setattr(bundle.zig, "is_installed", lambda: has_zig)
    assert pi("bundle", "--arch", "arm64", "-o", tmp_path, *options) == 0
    assert any("litert" in requirement for requirement in asked) == litert


def test_systemd_accepts_the_units(tmp_path):
    need("systemd-analyze")
    for unit in Path(install.__file__).parent.glob("*.service"):
        text = (
            unit.read_text()
            .replace("/opt/concealnet/bin/concealnet", "/bin/true")
            .replace("/usr/bin/python3", "/bin/true")
        )
        (tmp_path / unit.name).write_text(text)
        verdict = subprocess.run(["systemd-analyze", "verify", tmp_path / unit.name], capture_output=True, text=True)
        assert (verdict.returncode, unit.name in verdict.stderr) == (0, False), verdict.stderr
    assert "DynamicUser=yes" in (tmp_path / install.SERVICE).read_text()


@pytest.mark.parametrize("result", ["success", "exit-code"])
def test_the_service_gives_up_and_says_why(result):
    unit = Path(install.__file__).with_name(install.SERVICE).read_text().replace("\\\n", " ")
    settings = dict(re.findall(r"^(\w+)=(.*)", unit, re.MULTILINE))
    restarts_seconds = int(settings["StartLimitBurst"]) * int(settings["RestartSec"])
    assert restarts_seconds < 60 * int(settings["StartLimitIntervalSec"].removesuffix("min"))
    command = shlex.split(settings["ExecStopPost"].replace("$$", "$"))
    said = subprocess.run(command, env={"SERVICE_RESULT": result}, capture_output=True, text=True, check=True).stdout
    assert ("LISTEN_OPTIONS=--device" in said) == (result != "success")


@pytest.mark.parametrize("destination", ["-oProxyCommand=true", "pi@host; true", "pi@$(true)", ""])
def test_a_destination_is_only_ever_a_name(destination, capsys):
    assert pi("deploy", "--", destination) == 1
    assert "is not USER@HOST" in capsys.readouterr().err


def test_an_unreachable_board_or_a_missing_ssh_says_what_to_do(tmp_path, monkeypatch, capsys):
    need("ssh")
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        destination = f"ssh://pi@127.0.0.1:{unheard.getsockname()[1]}"
        assert pi("deploy", destination, "--ssh-config", os.devnull, "-o", tmp_path / "report.txt") == 1
        assert "cannot reach" in capsys.readouterr().err
        monkeypatch.setenv("PATH", str(tmp_path))
        assert pi("deploy", destination) == 1
    assert "install an OpenSSH client" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
