"""Real bundles on Debian's Arm builds of Python, under qemu. This shows correctness, never speed."""

import getpass
import json
import os
import pty
import re
import shlex
import shutil
import socket
import struct
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import soundfile

from boards.debian_roots import emulated_python, need
from boards.pi_images import make_base, unpack_root
from concealnet.nn.folder import open_folder, shipped_names
from concealnet.rtp.codecs.libopus import Encoder
from concealnet_boards.pi import deploy
from concealnet_boards.tools import find_tool
from concealnet_cli.main import main
from rtp_calls import call, on_port, speech, without, write_capture

pytestmark = pytest.mark.slow
OPUS = ("--payload", "111=opus/48000")


@pytest.fixture(scope="module")
def bundle_for(tmp_path_factory):
    @cache
    def make(arch):
        folder = tmp_path_factory.mktemp(arch)
        assert main(["board", "pi", "bundle", "--arch", arch, "--litert", "-o", str(folder)]) == 0
        return folder

    return make


def passed_backends(command):
    checks = json.loads(subprocess.run([*command, "--json"], check=True, stdout=subprocess.PIPE).stdout)
    return {check["backend"] for check in checks if check["passed"]}


def assert_listens(concealnet, recording):
    command = [*concealnet, "listen", "--port", "0", "--idle", "1", "--json", "-o", recording, *OPUS]
    encoder, packets = Encoder(48000), np.tile(np.int16([3000] * 60 + [-3000] * 60), (7, 8))
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as listener:
        port = next(int(found[1]) for line in listener.stderr if (found := re.search(r"port (\d+)", line)))
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            for number in (0, 1, 2, 3, 5, 6):
                header = struct.pack("!BBHII", 0x80, 111, number, 960 * number, 1)
                sender.sendto(header + encoder.encode(packets[number]), ("127.0.0.1", port))
        summary = listener.communicate(timeout=300)[0]
    assert '"lost": 1' in summary
    assert soundfile.info(recording).duration >= 7 * 0.02


@pytest.mark.parametrize(
    ("arch", "release", "backends"),
    [
        ("arm64", "bookworm", {"native", "litert", "numpy"}),
        ("arm64", "trixie", {"native", "litert", "numpy"}),
        ("armhf", "bookworm", {"native", "litert", "numpy"}),
        ("armhf", "trixie", {"native", "numpy"}),
    ],
)
def test_a_bundle_installs_reproduces_the_golden_vectors_and_listens(bundle_for, tmp_path, arch, release, backends):
    python, prefix = emulated_python(tmp_path, release, arch), tmp_path / "prefix"
    assert passed_backends([python, bundle_for(arch) / "install.py", "--prefix", prefix]) == backends
    concealnet = [python, prefix / "bin/concealnet"]
    assert_listens(concealnet, tmp_path / "call.wav")
    if release == "bookworm":
        shutil.rmtree(prefix / "lib/numpy", ignore_errors=True)  # Leaves Debian's 1.24.
        assert passed_backends([*concealnet, "board", "check", "--model", "default", "lstm"]) == backends


def test_the_armv6_library_uses_no_later_instructions(bundle_for):
    need("readelf")
    libraries = list(bundle_for("armhf").glob("native/armv6/*.so"))
    assert len(libraries) == len(shipped_names())
    for library in libraries:
        attributes = subprocess.run(["readelf", "-A", library], check=True, capture_output=True, text=True).stdout
        assert "Tag_CPU_arch: v6" in attributes
        assert "NEON" not in attributes


def test_32_bit_arm_repairs_files_and_captures_as_this_machine_does(bundle_for, tmp_path):
    python = emulated_python(tmp_path, "bookworm", "armhf")
    for wheel in bundle_for("armhf").glob("wheels/*.whl"):
        shutil.unpack_archive(wheel, tmp_path, "zip")
    soundfile.write(tmp_path / "call.wav", speech(1), 8000)
    (tmp_path / "trace.txt").write_text("0\n" * 30 + "1\n" + "0\n" * 19)
    write_capture(tmp_path / "call.pcap", on_port(without(call(speech(1)), {30})))
    for inputs in ([f"{tmp_path}/call.wav", f"--lost={tmp_path}/trace.txt"], [f"{tmp_path}/call.pcap"]):
        repair = ["repair", *inputs, "--backend=numpy", "--force", "-o"]
        subprocess.run([python, "-m", "concealnet_cli", *repair, "there.wav"], check=True, cwd=tmp_path)
        assert main([*repair, str(tmp_path / "here.wav")]) == 0
        there, here = (soundfile.read(tmp_path / name)[0] for name in ("there.wav", "here.wav"))
        assert there == pytest.approx(here, abs=1e-3)


def test_the_first_boot_installs_for_the_system(tmp_path):
    """Runs the unit's commands in a mount namespace of their own, in which the image's folders stand in."""
    need("unshare", "debugfs")
    if subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("needs user namespaces")
    python = emulated_python(tmp_path / "bin", "trixie", "armhf")
    for tool in ("apt-get", "systemctl"):
        (python.parent / tool).write_text(f'#!/bin/sh\necho {tool} "$@" >> {shlex.quote(str(tmp_path / "calls"))}\n')
        (python.parent / tool).chmod(0o755)
    assert (
        main(["board", "pi", "image", str(make_base(tmp_path, "armhf", "trixie")), "-o", str(tmp_path / "pi.img")]) == 0
    )
    root = unpack_root(tmp_path / "pi.img", tmp_path / "booted")
    script = []
    for folder in ("opt", "usr/local/bin", "etc/systemd/system", "var/lib", "var/tmp"):
        (root / folder).mkdir(parents=True, exist_ok=True)
        script.append(shlex.join(["mount", "--bind", str(root / folder), f"/{folder}"]))
    unit = (root / "etc/systemd/system/concealnet-install.service").read_text()
    script += re.findall(r"^ExecStart=(.+)", unit.replace("/usr/bin/python3", str(python)), re.MULTILINE)
    script.append("/usr/local/bin/concealnet --version")
    environment = {"PATH": f"{python.parent}:/usr/bin:/bin"}
    subprocess.run(["unshare", "-rm", "sh", "-ec", "\n".join(script)], check=True, env=environment)
    assert (root / "etc/systemd/system/concealnet-listen.service").is_file()
    assert not (root / "var/lib/concealnet-bundle.tar").exists()
    calls = (tmp_path / "calls").read_text()
    assert "apt-get install --yes --no-install-recommends libportaudio2\nsystemctl daemon-reload" in calls


@pytest.fixture
def sshd(tmp_path):
    """Gives an ssh config for a real sshd on loopback, whose sessions find python3 in a given folder."""
    need("sshd", "ssh", "ssh-keygen")
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (tmp_path / "home").mkdir()
    (tmp_path / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {tmp_path}/host\nAuthorizedKeysFile {tmp_path}/user.pub\n"
        "StrictModes no\nPidFile none\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n"
        f"ForceCommand cd {tmp_path}/home; echo Welcome; PATH={tmp_path}/bin:/usr/bin:/bin; "
        'eval "$SSH_ORIGINAL_COMMAND"\n'
    )
    (tmp_path / "known").write_text(f"[127.0.0.1]:{port} {(tmp_path / 'host.pub').read_text()}")
    (tmp_path / "config").write_text(
        f"Port {port}\nIdentityFile {tmp_path}/user\nIdentitiesOnly yes\nIdentityAgent none\nBatchMode yes\n"
        f"UserKnownHostsFile {tmp_path}/known\n"
    )
    command = [find_tool("sshd", "openssh-server"), "-D", "-e", "-f", tmp_path / "sshd_config"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert any("listening" in line for line in server.stderr)
            yield ["board", "pi", "deploy", f"{getpass.getuser()}@127.0.0.1", "--ssh-config", str(tmp_path / "config")]
        finally:
            server.terminate()


def test_deploy_installs_checks_and_brings_back_the_report(sshd, tmp_path):
    emulated_python(tmp_path / "bin", "bookworm", "armhf")
    model = shutil.copytree(open_folder("lstm").location, tmp_path / "it's $mine")
    prefix, kept = "my $(touch made) apps", tmp_path / "report.json"
    assert main([*sshd, "--prefix", prefix, "--model", str(model), "--seconds", "1", "--json", "-o", str(kept)]) == 0
    report = json.loads(kept.read_text())
    assert [check["passed"] for check in report["golden"]] == [True] * 4
    assert report["latency"]["model"] == f"{prefix}/models/it's $mine"
    assert "numpy 1.24" in report["latency"]["machine"]
    assert [variant["backend"] for variant in report["latency"]["variants"]] == ["native", "numpy"]
    assert [path.name for path in (tmp_path / "home").iterdir()] == [prefix]


def test_deploy_refuses_a_machine_that_is_no_pi(sshd, tmp_path, capsys):
    if os.uname().machine != "x86_64":
        pytest.skip("this machine would pass for a Pi")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python3").symlink_to(Path(sys.executable).resolve())
    assert main(sshd) == 1
    assert "is x86_64-linux-gnu, not a Pi" in capsys.readouterr().err
    assert not list((tmp_path / "home").iterdir())


@pytest.fixture
def sudo_that_asks(tmp_path):
    """A Pi whose sudo reads a password from the terminal, as the real one does, and whose Python only answers."""
    scripts = {
        "sudo": '[ "$1" != -n ] && printf "Password: " >/dev/tty && read word </dev/tty && [ $word = secret ] && "$@"',
        "python3": 'case "$1" in -c) echo aarch64-linux-gnu 3.13;; */install.py) test -f "$1" && echo "[\\"$2\\"]";; '
        "*) echo {};; esac",
    }
    (tmp_path / "bin").mkdir()
    for name, script in scripts.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)


@pytest.mark.parametrize(("password", "status"), [(b"secret", 0), (b"wrong", 1)])
def test_deploy_lets_sudo_ask(sshd, sudo_that_asks, tmp_path, password, status):
    keyboard, terminal = pty.openpty()
    command = [sys.executable, "-m", "concealnet_cli", *sshd, "--system", "--json"]
    with subprocess.Popen(command, stdin=terminal, stdout=subprocess.PIPE, stderr=terminal) as deployment:
        os.close(terminal)
        screen = b""
        with suppress(OSError):  # which ends the reading once the command has ended
            while True:
                screen += os.read(keyboard, 1000)
                if screen.endswith(b"Password: "):
                    os.write(keyboard, password + b"\r")
        report = deployment.stdout.read()
    assert deployment.returncode == status, screen
    assert json.loads(report or "null") == (None if status else {"golden": ["--system"], "latency": {}})
    assert not list((tmp_path / "home").iterdir())


def test_deploy_stops_before_the_upload_if_sudo_cannot_ask(sshd, sudo_that_asks, monkeypatch, capsys):
    monkeypatch.delattr(deploy, "fill_bundle")
    assert main([*sshd, "--system"]) == 1
    assert "run this in a terminal" in capsys.readouterr().err
