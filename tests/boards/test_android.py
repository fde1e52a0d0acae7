import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import concealnet
from concealnet.plc.repairer import runs
from concealnet_benchmarks.harness.call import as_pcm
from concealnet_cli.main import main
from concealnet_data.audio.reading import bundled_speech, resample
from debian_roots import need, unpacked
from desktop_jvm import DesktopJvm

STAND_INS = Path(__file__).parent / "java"
ASSETS = "concealnet/src/main/assets/concealnet"
JSON_JAR = Path("/usr/share/java/com.android.json.jar")  # Android's own org.json
MODELS = ("default", "lstm")


@pytest.fixture(scope="module")
def kits(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kits")
    for model in MODELS:
        assert main(["board", "android", "--model", model, "-o", str(folder / model)]) == 0
    return folder


@pytest.fixture(scope="module")
def jvm(kits, tmp_path_factory):
    need("javac", "java")
    if not JSON_JAR.is_file():
        pytest.skip("needs libandroid-json-java")
    classes = tmp_path_factory.mktemp("classes")
    sources = [*(kits / "default").rglob("*.java"), *STAND_INS.glob("org/**/*.java")]
    portable = [path for path in sources if "import android." not in path.read_text()]
    subprocess.run(["javac", "-J-XX:TieredStopAtLevel=1", "-cp", JSON_JAR, "-d", classes, *portable], check=True)
    desktop = DesktopJvm(os.pathsep.join(map(str, (classes, JSON_JAR))))
    yield desktop
    desktop.close()


def packets(sample_rate, seed):
    """Lengths, negative where lost: odd sizes, gaps closer than a cross-fade, and one that outlasts the fade."""
    rng = np.random.default_rng(seed)
    milliseconds = [-10, 400, *rng.choice([0, 1, 7, 20, 40, 60, -1, -7, -20], 40), 100, -600, 200, -20]
    return [round(length * sample_rate / 1000) + int(np.sign(length) * rng.integers(5)) for length in milliseconds]


def play_in_python(model, sample_rate, lengths, pcm):
    stream, edges = concealnet.load(model, "litert").stream(sample_rate), np.cumsum(np.abs(lengths))[:-1]
    stream.process(pcm[:0])
    played = [
        stream.conceal(-length) if length < 0 else stream.process(packet)
        for length, packet in zip(lengths, np.split(pcm, edges), strict=True)
    ]
    return np.concatenate(played)


def band_power(pcm, sample_rate, low_hz, high_hz):
    hertz = np.fft.rfftfreq(len(pcm), 1 / sample_rate)
    return np.sum(np.abs(np.fft.rfft(pcm * np.hanning(len(pcm))))[(hertz >= low_hz) & (hertz < high_hz)] ** 2)


@pytest.mark.parametrize("model", MODELS)
def test_java_reproduces_the_golden_vectors(jvm, kits, model):
    assert " matches its golden vectors" in jvm.ask("golden", kits / model / ASSETS)


def test_the_java_golden_check_fails_on_another_model(jvm, kits, tmp_path):
    mixed = shutil.copytree(kits / "lstm" / ASSETS, tmp_path / "mixed")
    shutil.copy(kits / "default" / ASSETS / "golden.npz", mixed)
    assert "does NOT match" in jvm.ask("golden", mixed)


@pytest.mark.parametrize("sample_rate", [8000, 16000, 24000, 32000, 44100, 48000])
@pytest.mark.parametrize("model", MODELS)
def test_java_plays_what_python_plays_and_allocates_nothing(jvm, kits, model, sample_rate):
    lengths = packets(sample_rate, seed=sample_rate)
    # Through 12 kHz, because the two draw different noise for the band above the model's.
    speech = resample(resample(bundled_speech(), 16000, 12000), 12000, sample_rate)
    pcm = as_pcm(speech[: np.abs(lengths).sum()])
    answer, (played, again) = jvm.play(kits / model / ASSETS, sample_rate, lengths, pcm)
    expected = play_in_python(model, sample_rate, lengths, pcm).astype(float)
    lost = np.repeat(np.less(lengths, 0), np.abs(lengths))
    gaps = [slice(start, stop + sample_rate // 200) for start, stop, is_lost in runs(lost) if is_lost]
    errors = [np.sum((played[gap] - expected[gap]) ** 2) / (np.sum(expected[gap] ** 2) + 1) for gap in gaps]
    # Above 16 kHz, what little of that noise there is enters the history, and a run of close gaps can then diverge.
    assert np.percentile(errors, 90 if sample_rate <= 16000 else 50) < 1e-3
    near_gap = np.convolve(lost, np.ones(sample_rate // 200 + 1))[: len(lost)] > 0
    assert np.array_equal(played[~near_gap], pcm[~near_gap])
    assert np.array_equal(played, again)
    assert answer == "allocated 0"


@pytest.mark.parametrize("sample_rate", [44100, 48000])
def test_java_fills_the_high_band_as_loudly_as_python(jvm, kits, sample_rate):
    lengths = [sample_rate // 10, -sample_rate // 50] * 10
    pcm = np.random.default_rng(0).normal(0, 3000, np.abs(lengths).sum()).astype(np.int16)
    _, (played, _) = jvm.play(kits / "default" / ASSETS, sample_rate, lengths, pcm)
    lost = np.repeat(np.less(lengths, 0), np.abs(lengths))
    java, python = (
        band_power(output[lost], sample_rate, 9000, 20000)
        for output in (played, play_in_python("default", sample_rate, lengths, pcm))
    )
    assert 10 * np.log10(java / python) == pytest.approx(0, abs=1.5)


def test_java_refuses_bad_calls_and_damaged_models(jvm, kits, tmp_path):
    assets, pcm = kits / "default" / ASSETS, np.zeros(10, np.int16)
    assert "22050 Hz is not one of" in jvm.play(assets, 22050, [10], pcm)[0]
    assert "11 samples from 0 do not fit in 10" in jvm.play(assets, 16000, [-11], pcm)[0]
    damaged = shutil.copytree(assets, tmp_path / "damaged")
    next(damaged.glob("step.*.tflite")).write_bytes(b"cut short")
    assert "SHA-256 differs" in jvm.play(damaged, 16000, [10], pcm)[0]
    manifest = json.loads((assets / "manifest.json").read_text())
    (damaged / "manifest.json").write_text(json.dumps(manifest | {"format_version": 2}))
    assert "newer" in jvm.play(damaged, 16000, [10], pcm)[0]


def assert_is_a_latency_report(report):
    assert "Times are in microseconds. A frame's deadline is 6250." in report
    assert re.search(r"^frame +tight: p50 +p99 +max +paced: p50 +p99 +max", report, re.MULTILINE)
    for kind in ("received", "first lost", "later lost"):
        assert re.search(rf"^{kind}( +[\d.]+){{3}}", report, re.MULTILINE)
    assert re.search(r"missed deadlines: \d+ of 640 tight, \d+ of 160 paced", report)
    assert re.search(r"This device (keeps|does NOT keep) up on \w+ \w+: [\d.]+% of paced frames were late", report)


def test_the_java_sample_reports_like_bench_latency(jvm, kits):
    assert_is_a_latency_report(jvm.ask("latency", kits / "default" / ASSETS))


@pytest.mark.slow
def test_the_python_sample_runs_on_what_its_gradle_file_installs(kits, tmp_path):
    module = kits / "default/python-sample"
    listed = re.findall(r'install "(.+)"', (module / "build.gradle").read_text())
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-compile", "--no-deps", "--target", tmp_path]
    numpy = "numpy==1.26.4" if sys.version_info < (3, 13) else "numpy"
    subprocess.run([*install, *module.glob("wheels/*.whl"), numpy, *listed], check=True)
    script = "import sys; sys.path[:0] = sys.argv[1:]; import sample; print(sample.report('a desktop', 1))"
    command = [sys.executable, "-IBS", "-c", script, tmp_path, module / "src/main/python"]
    report = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    assert "on numpy float32 matches its golden vectors" in report
    assert_is_a_latency_report(report)


@pytest.mark.slow
def test_the_kit_compiles_against_android_jar_and_packs_into_an_apk(kits, tmp_path):
    need("javac", "aapt2")
    sdk = unpacked("bullseye", "amd64", ("libandroid-23-java", "dalvik-exchange"), dependencies=False)
    android = next(path for path in sdk.rglob("*android-23*.jar") if "uiautomator" not in path.name)
    kit, dex = kits / "default", tmp_path / "classes.dex"
    javac = ["javac", "-source", "8", "-target", "8", "-Xlint:all,-options", "-Werror", "-bootclasspath", android]
    libraries = [*STAND_INS.glob("org/tensorflow/**/*.java"), *STAND_INS.glob("com/**/*.java")]
    subprocess.run([*javac, "-d", tmp_path / "classes", *kit.rglob("*.java"), *libraries], check=True)
    dx = ["java", "-cp", next(sdk.rglob("com.android.dx.jar")), "com.android.dx.command.Main", "--dex"]
    subprocess.run([*dx, "--min-sdk-version=23", f"--output={dex}", tmp_path / "classes"], check=True)
    for sample in ("java-sample", "python-sample"):
        # Gradle would add the package.
        manifest = (kit / sample / "src/main/AndroidManifest.xml").read_text()
        (tmp_path / "manifest.xml").write_text(manifest.replace("<manifest ", '<manifest package="org.concealnet" '))
        link = ["aapt2", "link", "-I", "/usr/share/android-framework-res/framework-res.apk", "-A", kit / ASSETS / ".."]
        subprocess.run([*link, "--manifest", tmp_path / "manifest.xml", "-o", tmp_path / "app.apk"], check=True)
        activity = re.search(r'android:name="(org\.concealnet\S+)"', manifest)[1]
        assert f"L{activity.replace('.', '/')};".encode() in dex.read_bytes()
        assert activity in (kit / "README.md").read_text()
        assert "assets/concealnet/manifest.json" in zipfile.ZipFile(tmp_path / "app.apk").namelist()


def test_a_kit_replaces_only_a_kit_and_only_with_force(kits, tmp_path, capsys):
    (tmp_path / "settings.gradle").write_text("someone's own project")
    assert main(["board", "android", "-o", str(tmp_path), "--force"]) == 1
    assert main(["board", "android", "-o", str(kits / "lstm")]) == 1
    assert "pass --force" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["settings.gradle"]
