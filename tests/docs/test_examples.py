"""The docs' Python runs, their commands parse, and their links lead somewhere.

A page's Python blocks run in order, in an empty folder, with the names in `given`. A page defines what else they need
between the lines `<!-- setup` and `-->`. A block that follows `<!-- not run: REASON -->` is only compiled.
"""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from concealnet.rtp.codecs.g711 import encode_ulaw
from concealnet_cli.main import build_parser
from concealnet_data.audio.reading import bundled_speech

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
PYTHON = re.compile(
    r"^<!-- setup\n(?P<setup>.*?)^-->|^(?P<not_run><!-- not run: [^\n]+ -->\n+)?```python\n(?P<block>.*?)^```",
    re.DOTALL | re.MULTILINE,
)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.relative_to(ROOT).as_posix())


def given(play):
    pcm = np.rint(bundled_speech()[:16000] * 32768).astype(np.int16)
    return {
        "pcm": pcm,
        "audio": pcm,
        "lost": np.arange(len(pcm)) % 3200 >= 2880,
        "packets": [None if index % 10 == 9 else packet for index, packet in enumerate(pcm.reshape(-1, 320))],
        "following": pcm[:320],
        "play": play,
        "datagram": b"\x80" + bytes(11) + encode_ulaw(pcm[:160]),
        "new_decoder": lambda: lambda payload: np.frombuffer(payload, np.int16),
    }


@each([page for page in PAGES if blocks(page, "python")])
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    played = []
    names = given(played.append)
    for found in PYTHON.finditer(page.read_text(encoding="utf-8")):
        code = compile(found["setup"] or found["block"], page.name, "exec")
        if not found["not_run"] and "delegate=" not in found[0]:  # That needs an accelerator.
            exec(code, names)
    assert all(part.dtype == np.int16 for part in played)


@each([page for page in PAGES if blocks(page, "sh")])
def test_commands_parse(page):
    parser = build_parser()
    for block in blocks(page, "sh"):
        for line in block.replace("\\\n", " ").splitlines():
            if line.startswith("concealnet ") and "--help" not in line:
                words = shlex.split(re.split(r" [|>&]", line)[0], comments=True)
                assert callable(parser.parse_args(words[1:]).run), line


@each(PAGES)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"]({page.relative_to(ROOT).as_posix()}" not in readme] == []
