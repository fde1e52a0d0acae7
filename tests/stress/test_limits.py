"""Input past a limit gets one line, under a cap on memory and on CPU time."""

import struct

import numpy as np
import pytest
import soundfile

import concealnet
from concealnet_cli.main import main
from limited_runs import SMALL_MACHINE, listing, run

FLAC_LENGTH_AT = 21  # its last 4 bits, and the next 4 bytes


def patched(path, offset, content):
    data = bytearray(path.read_bytes())
    data[offset : offset + len(content)] = content
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("samples", [-1, 8000 * 3600 + 1, 10**12])
def test_a_receiver_gives_an_hour_at_most(samples):
    with pytest.raises(concealnet.InputError, match="an hour"):
        concealnet.rtp.Receiver().pull(samples)


@pytest.mark.parametrize("command", ["repair", "simulate", "emotion", "demo"])
@pytest.mark.parametrize(
    ("channels", "rate", "cause"),
    [
        (1, 1, "rate of 1 Hz"),
        (1, 2**31 - 1, "lies outside"),
        (1024, 768000, "too many"),
        (65535, 8000, "cannot be read"),
    ],
)
def test_an_absurd_wav_header_is_named(tmp_path, capsys, damaged, command, channels, rate, cause):
    source = patched(damaged(tmp_path / "in.wav"), 22, struct.pack("<HI", channels, rate))
    output = tmp_path / {"emotion": "out.csv", "demo": "out.html"}.get(command, "out.wav")
    assert main([command, str(source), "-o", str(output)]) == 1
    assert cause in capsys.readouterr().err
    assert listing(tmp_path) == ["in.wav"]


@pytest.mark.parametrize("length", [b"\xf0\0\0\0\0", b"\xff" * 5], ids=["none", "49 days"])
def test_a_flac_header_is_not_trusted_for_its_length(tmp_path, damaged, length):
    source = patched(damaged(tmp_path / "in.flac"), FLAC_LENGTH_AT, length)
    status, errors = run("simulate", source, "-o", tmp_path / "out.wav", **SMALL_MACHINE)
    assert (status, errors.count("\n")) == (1, 1)
    assert "48 hours" in errors
    assert run("repair", source, "-o", tmp_path / "out.wav", **SMALL_MACHINE) == (0, "")
    assert soundfile.info(tmp_path / "out.wav").duration == 3


def test_a_wav_that_claims_4_gb_is_read_as_far_as_it_goes(tmp_path, damaged):
    source = patched(damaged(tmp_path / "in.wav"), 40, struct.pack("<I", 2**32 - 2))
    assert run("repair", source, "-o", tmp_path / "out.wav", **SMALL_MACHINE) == (0, "")
    assert soundfile.info(tmp_path / "out.wav").duration == 3


def test_a_captured_packet_that_claims_4_gb_is_damage(tmp_path):
    header = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1)
    (tmp_path / "in.pcap").write_bytes(header + struct.pack("<4I", 0, 0, 2**32 - 1, 2**32 - 1) + bytes(100))
    status, errors = run("repair", tmp_path / "in.pcap", "-o", tmp_path / "out.wav", **SMALL_MACHINE)
    assert (status, errors.count("\n")) == (1, 1)
    assert "damaged" in errors


def test_a_mistake_found_after_loading_the_model_is_still_one_line(tmp_path):
    message = f"concealnet demo: {tmp_path / 'none.wav'}: no such file\n"
    assert run("demo", tmp_path / "none.wav", "-o", tmp_path / "out.html") == (1, message)


@pytest.mark.slow
def test_detection_fits_a_small_machine_on_half_an_hour_of_dips(tmp_path):
    rng = np.random.default_rng(0)
    with soundfile.SoundFile(tmp_path / "a.wav", "w", 8000, 1) as file:
        for _ in range(30):
            file.write(rng.normal(0, 0.1, 480_000) * np.repeat(rng.random(6000) < 0.5, 80))
    assert run("repair", tmp_path / "a.wav", "--dry-run", **SMALL_MACHINE) == (0, "")
