import re
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from boards.bindings import PLAYERS, RATES, assert_plays_like_python, each_kind_of_call
from boards.debian_roots import need, unpacked
from concealnet_cli.main import main

CHAQUOPY_STAND_INS = Path(__file__).parent / "java"
GOLDEN = "java-sample/src/main/assets/golden.bin"


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit")
    assert main(["board", "android", *RATES, "-o", str(folder)]) == 0
    return folder


@pytest.fixture(scope="module")
def build(kit, tmp_path_factory):
    """The JNI library by the kit's own CMakeLists.txt, and the classes that need no Android."""
    need("cmake", "cc", "javac", "java")
    folder = tmp_path_factory.mktemp("build")
    home = f"-DJAVA_HOME={Path(shutil.which('javac')).resolve().parents[1]}"
    configure = ["cmake", "-S", kit / "concealnet/src/main/cpp", "-B", folder, home]
    subprocess.run([*configure, "-DCMAKE_C_FLAGS=-DCONCEALNET_MAX_LANES=4"], check=True)
    subprocess.run(["cmake", "--build", folder], check=True)
    portable = [path for path in kit.rglob("*.java") if "import android." not in path.read_text()]
    subprocess.run(["javac", "-J-XX:TieredStopAtLevel=1", "-d", folder, *portable, *PLAYERS.glob("*.java")], check=True)
    return folder


@pytest.fixture
def java(build):
    return ["java", "-Xcheck:jni", "-XX:TieredStopAtLevel=1", f"-Djava.library.path={build}", "-cp", build]


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@each_kind_of_call
def test_java_plays_and_hears_what_python_does(java, sample_rate, sides, tmp_path):
    assert_plays_like_python([*java, "Player"], sample_rate, sides, tmp_path)


def test_good_calls_allocate_nothing_and_bad_ones_throw(java):
    thrown = ["IllegalArgument"] * 2 + ["IndexOutOfBounds"] * 4 + ["NullPointer", "IllegalState"]
    assert output_of(*java, "Misuse").split() == ["0", *(f"{name}Exception" for name in thrown)]


def test_the_library_is_aligned_for_16_kb_pages(build):
    need("readelf")
    segments = re.findall(
        r"LOAD .* (0x\w+)$", output_of("readelf", "-lW", build / "libconcealnet_jni.so"), re.MULTILINE
    )
    assert min(int(alignment, 16) for alignment in segments) >= 16384


def assert_is_a_latency_report(report):
    assert "Times are in microseconds. A frame's deadline is 6250." in report
    assert re.search(r"^frame +tight: p50 +p99 +max +paced: p50 +p99 +max", report, re.MULTILINE)
    for kind in ("received", "first lost", "later lost"):
        assert re.search(rf"^{kind}( +[\d.]+){{3}}", report, re.MULTILINE)
    assert re.search(r"missed deadlines: \d+ of 640 tight, \d+ of 160 paced", report)
    assert re.search(r"This device (keeps|does NOT keep) up on \w+ \w+: [\d.]+% of paced frames were late", report)


def test_the_java_sample_checks_and_reports_like_bench_latency(java, kit):
    report = output_of(*java, "org.concealnet.sample.Report", kit / GOLDEN, "1")
    assert re.match(r"The library matches its golden vectors \(dB: fade \d+; limiter \d+; ", report)
    assert_is_a_latency_report(report)


def test_the_java_sample_fails_on_another_models_vectors(java, tmp_path):
    assert main(["board", "android", "--model", "lstm", *RATES, "-o", str(tmp_path)]) == 0
    assert "does NOT match" in output_of(*java, "org.concealnet.sample.Report", tmp_path / GOLDEN, "0.1")


def test_the_python_sample_imports_outside_its_package(kit):
    assert callable(runpy.run_path(kit / "python-sample/src/main/python/sample/__init__.py")["report"])


@pytest.mark.slow
def test_the_python_sample_runs_on_what_its_gradle_file_installs(kit, tmp_path):
    module = kit / "python-sample"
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
def test_the_kit_compiles_against_android_jar_and_packs_into_an_apk(kit, tmp_path):
    need("javac", "aapt2")
    sdk = unpacked("bullseye", "amd64", ("libandroid-23-java", "dalvik-exchange"), dependencies=False)
    android = next(path for path in sdk.rglob("*android-23*.jar") if "uiautomator" not in path.name)
    dex = tmp_path / "classes.dex"
    javac = ["javac", "-source", "8", "-target", "8", "-Xlint:all,-options", "-Werror", "-bootclasspath", android]
    libraries = CHAQUOPY_STAND_INS.rglob("*.java")
    subprocess.run([*javac, "-d", tmp_path / "classes", *kit.rglob("*.java"), *libraries], check=True)
    dx = ["java", "-cp", next(sdk.rglob("com.android.dx.jar")), "com.android.dx.command.Main", "--dex"]
    subprocess.run([*dx, "--min-sdk-version=23", f"--output={dex}", tmp_path / "classes"], check=True)
    for sample in ("java-sample", "python-sample"):
        # Gradle would add the package.
        manifest = (kit / sample / "src/main/AndroidManifest.xml").read_text()
        (tmp_path / "manifest.xml").write_text(manifest.replace("<manifest ", '<manifest package="org.concealnet" '))
        link = [
            "aapt2",
            "link",
            "-I",
            "/usr/share/android-framework-res/framework-res.apk",
            "-A",
            (kit / GOLDEN).parent,
        ]
        subprocess.run([*link, "--manifest", tmp_path / "manifest.xml", "-o", tmp_path / "app.apk"], check=True)
        activity = re.search(r'android:name="(org\.concealnet\S+)"', manifest)[1]
        assert f"L{activity.replace('.', '/')};".encode() in dex.read_bytes()
        assert activity in (kit / "README.md").read_text()
        assert "assets/golden.bin" in zipfile.ZipFile(tmp_path / "app.apk").namelist()
