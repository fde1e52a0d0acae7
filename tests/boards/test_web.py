import re
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

from boards.bindings import PLAYERS, RATES, assert_plays_like_python, each_kind_of_call
from boards.debian_roots import need
from concealnet.nn.folder import open_folder
from concealnet_boards.golden import golden_vectors
from concealnet_cli.main import main
from concealnet_export.golden.streams import golden_streams

DOCS = Path(__file__).parents[2] / "docs"
# Renders two seconds of a tone through the page's worklet, and gives the level of each packet.
RENDER = """async ([loss, conceal]) => {
  const context = new OfflineAudioContext(1, 96000, 48000);
  await context.audioWorklet.addModule("demo-worklet.js");
  const processorOptions = { wasm: await (await fetch("concealnet.wasm")).arrayBuffer() };
  const line = new AudioWorkletNode(context, "lossy-line", { processorOptions, parameterData: { loss, conceal } });
  const tone = new OscillatorNode(context, { frequency: 200 });
  tone.connect(new GainNode(context, { gain: 0.3 })).connect(line).connect(context.destination);
  tone.start();
  const audio = (await context.startRendering()).getChannelData(0);
  return Array.from({ length: 100 }, (_, at) => Math.max(...audio.subarray(960 * at, 960 * at + 960)));
}"""
COLOURED_PIXELS = """(name) => {
  const wanted = getComputedStyle(scope).getPropertyValue(name).trim().match(/\\w\\w/g).map((hex) => parseInt(hex, 16));
  const row = scope.getContext("2d").getImageData(0, scope.height / 2, scope.width, 1).data;
  return row.filter((_, at) => at % 4 === 0 && wanted.every((value, part) => row[at + part] === value)).length;
}"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    need("node")
    folder = tmp_path_factory.mktemp("site")
    assert main(["board", "web", *RATES, "-o", str(folder)]) == 0
    return folder


@each_kind_of_call
def test_javascript_plays_and_hears_what_python_does(site, sample_rate, sides, tmp_path):
    assert_plays_like_python(["node", PLAYERS / "player.mjs", site], sample_rate, sides, tmp_path)


def test_the_golden_streams_match(site, tmp_path):
    streams = golden_streams(golden_vectors(open_folder("default")))
    assert streams
    for name, stream in streams.items():
        # One call holds all the takes: `default` hears nothing from before a take, once silence has parted them.
        pause, gap = np.zeros((len(stream.before), stream.sample_rate // 10), np.int16), stream.gap_samples
        takes = np.hstack([pause, stream.before, np.zeros((len(pause), gap), np.int16), stream.after])
        takes.tofile(tmp_path / "call.raw")
        lengths = [pause.shape[1] + stream.before.shape[1], -gap, stream.after.shape[1]] * len(takes)
        arguments = (site, stream.sample_rate, 1 + stream.two_sided, tmp_path / "call.raw", *lengths)
        subprocess.run(["node", PLAYERS / "player.mjs", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
        played = np.fromfile(tmp_path / "call.raw", np.int16, takes.size).reshape(takes.shape)
        assert stream.agreement_db(played[:, lengths[0] :]) >= stream.needed_db, name


def test_floats_work_and_bad_calls_throw(site):
    subprocess.run(["node", PLAYERS / "misuse.mjs", site], check=True)


@pytest.mark.slow
def test_the_documented_example_passes_the_type_checker(site, tmp_path):
    need("tsc")
    example = (DOCS / "browser.md").read_text().split("```js\n")[1].split("```")[0]
    given = "declare const packet: Int16Array | null, following: Int16Array | null;\n"
    shutil.copy(site / "concealnet.d.ts", tmp_path)
    for source, status in ((example, 0), (example + "stream.process([1, 2]);", 2)):
        (tmp_path / "example.ts").write_text(given + source)
        options = ["--strict", "--noEmit", "--target", "es2022", "--module", "es2022"]
        assert subprocess.run(["tsc", *options, "example.ts"], cwd=tmp_path).returncode == status


@pytest.fixture(scope="module")
def page(site):
    need("chromium")
    playwright = pytest.importorskip("playwright.sync_api")
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site))
    threading.Thread(target=server.serve_forever).start()
    try:
        with playwright.sync_playwright() as driver:
            page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(f"http://127.0.0.1:{server.server_port}/")
            yield page
    finally:
        server.shutdown()
        server.server_close()


@pytest.mark.slow
def test_the_worklet_fills_the_packets_that_it_loses(page):
    clean, silent, concealed = (np.array(page.evaluate(RENDER, knobs)) for knobs in ([0, 1], [0.3, 0], [0.3, 1]))
    np.testing.assert_allclose(clean, 0.3, atol=0.01)
    assert 0.1 < np.mean(silent == 0) < 0.5
    assert np.mean(concealed > 0.1) > 0.95
    assert not np.allclose(concealed, 0.3, atol=0.001)


@pytest.mark.slow
def test_the_page_follows_its_slider_and_its_switch(page):
    page.get_by_label("Packet loss").first.fill("0")
    page.get_by_role("button", name="Play").click()
    page.get_by_text(re.compile(r"^0 of ([5-9]\d|\d{3,}) packets lost")).wait_for()
    page.get_by_label("Packet loss").first.fill("40")
    page.wait_for_function(COLOURED_PIXELS, arg="--concealed")
    assert not page.evaluate(COLOURED_PIXELS, "--silent")
    page.get_by_role("switch").uncheck()
    page.wait_for_function(COLOURED_PIXELS, arg="--silent")
    page.get_by_label("Your own audio").set_input_files(DOCS / "browser.md")
    page.get_by_text("Cannot play").wait_for()
    page.get_by_role("button", name="Pause").click()
    page.get_by_role("button", name="Play").wait_for()


def test_node_finds_the_wasm_file_by_itself(site):
    script = 'import { load } from "./concealnet.js"; (await load()).stream(16000).close();'
    subprocess.run(["node", "--input-type=module", "-e", script], cwd=site, check=True)
