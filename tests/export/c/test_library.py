"""The generated library on this machine, under the address and undefined-behaviour sanitizers."""

import re
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest

import concealnet
from c_player import STRICT, build_program, every_sixth_lost, played, playing, random_calls
from concealnet.dsp.agreement import agreement_db
from concealnet.dsp.pcm import SAMPLE_RATES
from concealnet_cli.main import main
from concealnet_export.c.library import library_files, write_files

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
        with tarfile.open(Path(__file__).parents[2] / "releases/0.1.0/pitch.tar.xz") as archive:
            archive.extractall(model := folder / "model", filter="data")
    rates = QUICK_RATES if request.param == "default" else SAMPLE_RATES
    lanes = 4 if request.param == "default" else 16  # One set of kernels compiles in half the time.
    build_program(folder, library_files(model, "emotion", rates), [*SANITIZING, f"-DCONCEALNET_MAX_LANES={lanes}"])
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
        # Half is lost, so one gap that rounding gives another pitch cycle carries into several more.
        assert min(map(np.median, agreement.values())) > NEEDED_DB, rate


@pytest.mark.parametrize("two_sided", [False, True])
def test_lost_packets_are_within_20_db_of_numpy(built, player, speech_at, two_sided):
    model, rates, _ = built
    for rate in rates:
        calls = every_sixth_lost(speech_at(rate), rate, two_sided)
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


def run_linked(folder, source, given=b""):
    (folder / "main.c").write_text(source)
    command = [*SANITIZING, "-Iinclude", "main.c", *folder.glob("objects/*.o"), "-lm", "-o", "main"]
    subprocess.run(command, cwd=folder, check=True)
    return subprocess.run([folder / "main"], input=given, stdout=subprocess.PIPE, check=True).stdout


def test_bad_arguments_are_harmless(built):
    run_linked(built[2], (Path(__file__).parent / "misuse.c").read_text())


def test_the_manuals_example_fills_every_tenth_packet(built, speech_at):
    example = re.search(r"```c\n(.*?)```", (Path(__file__).parents[3] / "docs/c.md").read_text("utf-8"), re.DOTALL)[1]
    sent = speech_at(16000).reshape(-1, 320)
    heard = np.frombuffer(run_linked(built[2], example, sent.tobytes()), np.int16).reshape(-1, 320)
    np.testing.assert_array_equal(heard[1::10], sent[1::10])
    assert 3 < agreement_db([sent[9::10, :80]], [heard[9::10, :80]]) < 60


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
        name for name in needed if not re.fullmatch(r"mem(cpy|move|set)|(sqrt|rint)f?|__(start|stop)_\w+", name)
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
