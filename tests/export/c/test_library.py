"""The generated library on this machine, under the address and undefined-behaviour sanitizers."""

import re
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest

import concealnet
from c_player import STRICT, build_program, played, playing, random_calls
from concealnet.dsp.agreement import agreement_db
from concealnet.dsp.pcm import SAMPLE_RATES
from concealnet_cli.main import main
from concealnet_export.c.library import library_files, write_files
from stored_models import RELEASES

SANITIZING = ["cc", "-O1", "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
QUICK_RATES = (8000, 16000, 48000)
NEEDED_DB = 20


@pytest.fixture(
    scope="module",
    params=[
        "default",
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("default at every rate", "lstm", "0.1.0's pitch")),
    ],
)
def built(request, tmp_path_factory):
    """A model, its rates, and the folder with its program."""
    folder, model = tmp_path_factory.mktemp("c"), request.param.split()[0]
    if model == "0.1.0's":
        with tarfile.open(RELEASES / "0.1.0/pitch.tar.xz") as archive:
            archive.extractall(model := folder / "model", filter="data")
    rates = QUICK_RATES if request.param == "default" else SAMPLE_RATES
    build_program(folder, library_files(model, "emotion", rates), SANITIZING)
    return concealnet.load(model, "numpy"), rates, folder


@pytest.fixture
def player(built):
    with playing(built[2] / "program") as player:
        yield player


def test_random_calls_give_what_numpy_does(built, player, speech_at):
    model, rates, _ = built
    for seed, rate in enumerate(rates * 2):
        audio = speech_at(rate) if seed % 2 else speech_at(rate) / np.float32(32768)
        calls = random_calls(audio, rate, seed)
        methods = [method for method, _ in calls if method != "reset"]
        agreement = {"process": [], "conceal": []}
        for method, ours, theirs in zip(
            methods, played(player.stream(rate), calls), played(model.stream(rate), calls), strict=True
        ):
            if method == "process":
                np.testing.assert_array_equal(ours[rate // 200 :], theirs[rate // 200 :])
            if theirs.any():
                agreement[method].append(agreement_db([theirs], [ours]))
        # A rounding error can make a gap repeat another pitch cycle, and that carries into the next gaps.
        assert min(np.percentile(decibels, 25) for decibels in agreement.values()) > NEEDED_DB, (rate, agreement)


@pytest.mark.parametrize("two_sided", [False, True])
def test_lost_packets_are_within_20_db_of_numpy(built, player, speech_at, two_sided):
    model, rates, _ = built
    for rate in rates:
        packets = speech_at(rate).reshape(200, -1)
        calls = [
            ("conceal", [len(packet), packets[i + 1] if two_sided else None]) if i % 6 == 4 else ("process", [packet])
            for i, packet in enumerate(packets)
        ]
        found, expected = (played(maker.stream(rate), calls)[4::6] for maker in (player, model))
        assert agreement_db(expected, found) > NEEDED_DB, rate


def test_how_calls_are_cut_and_a_reset_change_nothing(built, player, speech_at):
    for rate in built[1]:
        audio, lost, stream = speech_at(rate)[rate : 2 * rate], rate // 2, player.stream(rate)
        whole = [stream.process(audio), stream.conceal(lost), stream.process(audio)]
        stream.conceal(7)
        stream.reset()
        pieces = [stream.process(piece) for piece in np.split(audio, [1, 100, 777])]
        foreseen = stream.extrapolation(lost)
        pieces += [stream.conceal(n) for n in (1, 99, 1, lost - 101)]
        np.testing.assert_array_equal(stream.extrapolation(lost), foreseen)
        pieces += [stream.process(piece) for piece in np.split(audio, [1, 5, 30])]
        np.testing.assert_array_equal(np.concatenate(pieces), np.concatenate(whole))
        np.testing.assert_array_equal(np.rint(foreseen * 32768), whole[1])


@pytest.mark.parametrize("peak", [0, 1, 32767])
def test_silence_and_full_scale_stay_within_their_level(built, player, peak):
    for rate in built[1]:
        square = (np.sign(np.sin(np.arange(rate // 5) * 1000 / rate)) * peak).astype(np.int16)
        calls = [("process", [square]), ("conceal", [rate // 50, None]), ("conceal", [rate // 50, square])]
        found, expected = (np.concatenate(played(maker.stream(rate), calls)[1:]) for maker in (player, built[0]))
        assert found.std() == pytest.approx(expected.std(), rel=0.25)


def test_readings_are_those_of_the_tracker(built, player, speech_at):
    model = concealnet.load("emotion", "numpy")
    for rate in built[1]:
        audio, tracker = np.concatenate([speech_at(rate), np.full(rate, 3, np.int16)]), model.stream(rate)
        pieces = list(enumerate(np.split(audio, np.sort(np.random.default_rng(0).integers(len(audio), size=30)))))
        player.stream(rate).track(audio[:5000])
        player.reset()
        found = np.concatenate([player.track(piece, index % 3 == 0) for index, piece in pieces])
        expected = [reading for index, piece in pieces for reading in tracker.process(piece, index % 3 == 0)]
        for field, tolerance in {"time": 1e-9, "synthesized": 1e-6, "arousal": 0.05, "valence": 0.05}.items():
            np.testing.assert_allclose(found[field], [getattr(one, field) for one in expected], atol=tolerance)
        assert np.sum(found["speech"] != [one.speech for one in expected]) <= 1
        assert found["speech"].any()
        assert not found["speech"][-4:].any()


def test_bad_arguments_are_harmless(built):
    folder = built[2]
    command = [*SANITIZING, "-Iinclude", Path(__file__).parent / "misuse.c", *folder.glob("objects/*.o"), "-lm"]
    subprocess.run([*command, "-o", "misuse"], cwd=folder, check=True)
    assert subprocess.run([folder / "misuse"]).returncode == 0


@pytest.mark.slow
def test_it_has_no_global_state_no_large_frame_and_needs_only_libm(tmp_path):
    write_files(tmp_path, library_files("default", "emotion"))
    flags = ["-O2", "-fno-pic", *STRICT, "-Wpedantic", "-Wstack-usage=4096", "-Iinclude", "-c"]
    subprocess.run(["gcc", *flags, *tmp_path.glob("src/*.c")], cwd=tmp_path, check=True)
    subprocess.run(["ld", "-r", *tmp_path.glob("*.o"), "-o", "all"], cwd=tmp_path, check=True)
    symbols = re.findall(r" (\w) (\S+)", subprocess.check_output(["nm", "all"], cwd=tmp_path, text=True))
    assert not [name for kind, name in symbols if kind in "bBdDC"]
    assert all(name.startswith("concealnet_") for kind, name in symbols if kind in "TR")
    needed = {name for kind, name in symbols if kind == "U"} - {"malloc", "free", "__stack_chk_fail"}
    assert not [
        name
        for name in needed
        if not re.fullmatch("mem(cpy|move|set)|(sin|cos|sincos|exp|log|sqrt|floor|rint)f?", name)
    ]


def test_the_command_writes_a_library_without_tensorflow(tmp_path):
    script = "import sys; from concealnet_cli.main import main; sys.exit(main() or 'tensorflow' in sys.modules)"
    options = ["board", "c", "--model", "emotion", "--rate", "8000", "-o", tmp_path / "c"]
    subprocess.run([sys.executable, "-c", script, *options], check=True)
    header = (tmp_path / "c/include/concealnet.h").read_text()
    assert "HAS_CONCEALER 0" in header
    assert "HAS_EMOTION 1" in header
    assert (tmp_path / "c/CMakeLists.txt").is_file()


def test_two_concealers_are_refused(tmp_path, capsys):
    assert main(["board", "c", "--model", "default", "lstm", "-o", str(tmp_path / "c")])
    assert "one model of kind concealer" in capsys.readouterr().err
    assert not (tmp_path / "c").exists()
