"""Start-up and commands, each timed in a new interpreter."""

from pathlib import Path
from tempfile import TemporaryDirectory

import dpkt
import soundfile

from concealnet import Concealer
from concealnet.loading import load_as
from concealnet.rtp import PCMU

from ..harness.call import Call
from ..harness.rtp import datagrams
from ..harness.timing import process_cost
from . import Size, Table
from .calls import Traffic

_BACKEND_IMPORTS = {
    "litert": "from concealnet.nn.backends.litert import interpreter_module; interpreter_module()",
    "onnx": "from concealnet.nn.backends.onnx import import_onnxruntime; import_onnxruntime()",
}
_COMMAND = "from concealnet_cli.main import main; raise SystemExit(main({!r}))"


def start_up_table(name: str, backend: str, size: Size) -> Table:
    chosen = load_as(Concealer, name, backend).backend
    load = f"concealnet.load({name!r}, {chosen!r})"
    backend_import = _BACKEND_IMPORTS.get(chosen, "pass")
    rows = {  # the code to time, and what runs before it
        "python": ("pass", ""),
        "then import numpy": ("import numpy", "pass"),
        "then import concealnet": ("import concealnet", "import numpy"),
        **({f"then import {chosen}": (backend_import, "import concealnet")} if chosen in _BACKEND_IMPORTS else {}),
        "then load()": (load, f"import concealnet; {backend_import}"),
        "then a first gap": ("model.stream().conceal(320)", f"import concealnet; model = {load}"),
        "concealnet --help": (_COMMAND.format(["--help"]), ""),
    }
    table: Table = {}
    for row, code in rows.items():
        seconds, megabytes = min((process_cost(*code) for _ in range(size.start_ups)), key=lambda cost: cost[0])
        table[row] = {"CPU, ms": seconds * 1000, "peak MB": megabytes}
    return table


def command_table(name: str, backend: str, size: Size) -> Table:
    table: Table = {}
    for seconds in size.file_seconds:
        with TemporaryDirectory() as scratch:
            clean, damaged, capture, out = (f"{scratch}/{file}" for file in ("a.wav", "b.wav", "c.pcap", "d.wav"))
            call = Traffic().call(seconds)
            soundfile.write(clean, call.audio, call.sample_rate)
            _write_capture(Path(capture), Traffic(PCMU.sample_rate).call(seconds))
            bare = f"{scratch}/without-trace.wav"
            repair = ["-o", out, "--force", "--model", name, "--backend", backend]
            chain = Traffic().chain
            commands = {
                "simulate": ["simulate", clean, "-o", damaged, "--markov", f"{chain.p_l},{chain.p_n}"],
                "repair, with a trace": ["repair", damaged, *repair],
                "repair, by detection": ["repair", bare, *repair],
                "repair, PCMU in a pcap": ["repair", capture, *repair],
                "emotion": ["emotion", damaged, "--no-plot", "-o", f"{scratch}/e.csv", "--concealer", name],
            }
            for row, arguments in commands.items():
                if bare in arguments:
                    Path(bare).hardlink_to(damaged)
                cpu, megabytes = process_cost(_COMMAND.format(arguments))
                figures = {"CPU, ms": cpu * 1000, "x real time": seconds / cpu, "peak MB": megabytes}
                table[f"{row}, {seconds} s"] = figures
    return table


def _write_capture(path: Path, call: Call) -> None:
    with path.open("wb") as file:
        writer = dpkt.pcap.Writer(file)
        for index, datagram in enumerate(datagrams(call)):
            if datagram:
                udp = dpkt.udp.UDP(sport=5004, dport=5004, ulen=8 + len(datagram), data=datagram)
                frame = dpkt.ethernet.Ethernet(data=dpkt.ip.IP(p=dpkt.ip.IP_PROTO_UDP, data=udp))
                writer.writepkt(frame, index * call.packet_ms / 1000)
