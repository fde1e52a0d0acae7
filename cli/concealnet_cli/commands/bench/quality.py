"""concealnet bench quality"""

import argparse
import json
import math
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path

from concealnet.nn.backends import BACKENDS
from concealnet_benchmarks.harness import USUAL_METRICS
from concealnet_benchmarks.quality import MODES, NARROW_BAND_PEERS, PEERS

from ...loss_options import CHAIN_HELP, add_seed, chain
from ...options import Subparsers, add_json, add_output, count
from . import add_libopus

METRICS = (*USUAL_METRICS, "high-band", "wer")
_TERMS = """\
peers (one that is not installed, or cannot carry a condition, is reported as missing):
  drop                  the hole left out, which only plcmos and wer can score
  zero, repeat, linear  silence; the last packet again; a straight line
  spandsp               spandsp's pitch repetition, from Debian's libspandsp2
  opus, opus-deep       libopus's classic and deep PLC, at 16 and 48 kHz and for multiples of 10 ms
  opus-fec              deep PLC, with a gap's last frame from the next one's in-band FEC
  *-spliced             that peer's gaps in the original, with cross-fades of 10 ms

modes, and what the results call them:
  live         MODEL          from one side, with no delay
  lookahead    MODEL+20ms     stream(lookahead_ms=20)
  next-packet  MODEL+next     conceal(n, next_packet=...) for each gap's last packet
  push         MODEL+push     stream.push
  offline      MODEL+offline  model.repair

metrics (a clip that one system cannot be scored on is left out for all):
  plcmos         PLCMOS v2, with the same 15 virtual raters for every system
  pesq, stoi     PESQ, wide-band or at 8 kHz narrow-band; short-time objective intelligibility
  ccc, ccc-lost  the waveforms' concordance, over all samples and over the lost ones; it favours silence
  high-band      the RMS difference in dB of 1 kHz bands from 8 to 16 kHz, inside the gaps
  wer            Moonshine Tiny's word errors against its transcript of the lossless clip

Recordings under 1 s are left out, and those over 15 s are cut up. Each clip starts at a random line of a trace.
Noise and G.711 are part of what was sent, so the reference holds them too.
"""


def snr(text: str) -> float | None:
    if text.lower() == "clean":
        return None
    if not math.isfinite(float(text)):
        raise ValueError(text)
    return float(text)


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "quality",
        help="score models beside baselines, spandsp and Opus",
        description="Scores models beside baselines and peers, on the same speech and the same losses.",
        epilog=_TERMS,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    speech = parser.add_argument_group("speech")
    speech.add_argument("--data", type=Path, required=True, help="a folder of audio, or a manifest")
    speech.add_argument("--split", choices=("train", "valid", "test", "all"), help="default: test, or all without one")
    speech.add_argument("--clips", type=count, metavar="N", help="score only N clips, spread over the speakers")
    band = speech.add_mutually_exclusive_group()
    band.add_argument("--full-band", action="store_true", help="48 kHz speech, and a score for the band above 8 kHz")
    band.add_argument("--narrow-band", action="store_true", help="8 kHz G.711 speech, and narrow-band PESQ")

    systems = parser.add_argument_group("systems")
    systems.add_argument("--model", nargs="+", action="extend", help="shipped names or folders (default: default)")
    systems.add_argument("--backend", nargs="+", choices=("auto", *BACKENDS), default=["auto"], help="default: auto")
    systems.add_argument("--modes", nargs="+", choices=MODES, default=MODES, help="how to run a model (default: all)")
    systems.add_argument("--lookahead-ms", type=float, default=20, help="for the lookahead mode (default: 20)")
    systems.add_argument("--peers", nargs="*", choices=PEERS, help="default: all that suit the band")
    systems.add_argument(
        "--reference", help="the system that margins are taken over (default: opus-deep, or the best that runs)"
    )
    add_libopus(systems)
    systems.add_argument("--libspandsp", type=Path, help="default: the system's")

    conditions = parser.add_argument_group("conditions, run in every combination")
    conditions.add_argument(
        "--markov",
        type=chain,
        nargs="+",
        action="extend",
        default=[],
        metavar="P_L,P_N",
        help=f"{CHAIN_HELP} (default without --trace: 0.1,0.9 0.5,0.9 0.8,0.95)",
    )
    conditions.add_argument("--trace", type=Path, nargs="+", action="extend", default=[], help="files, or folders")
    conditions.add_argument("--packet-ms", type=float, nargs="+", default=[20], help="default: 20")
    conditions.add_argument("--snr", type=snr, nargs="+", metavar="DB", help="'clean' (default), or noise's level")
    conditions.add_argument("--noise", type=Path, help="recordings to mix in, by default at 10 dB (else white noise)")
    add_seed(conditions)

    parser.add_argument("--metrics", nargs="+", choices=METRICS, help="default: all that suit the band, apart from wer")
    parser.add_argument("--jobs", type=count, help="processes (default: one for each core)")
    parser.add_argument("--each", action="store_true", help="print each chain and trace as well as their mean")
    add_json(parser)
    add_output(parser, "an HTML report to write, with plots and audio", required=False)
    parser.set_defaults(run=run, extra="bench")


def run(args: argparse.Namespace) -> None:
    from concealnet_benchmarks.harness.clips import Line, choose_passages
    from concealnet_benchmarks.harness.losses import all_conditions
    from concealnet_benchmarks.quality.report import report_page
    from concealnet_benchmarks.quality.summary import summarize
    from concealnet_benchmarks.quality.systems import Lineup
    from concealnet_benchmarks.quality.table import format_summary
    from concealnet_benchmarks.quality.trials import Plan, run_trials
    from concealnet_data.outputs import new_file

    usual_peers = NARROW_BAND_PEERS if args.narrow_band else PEERS
    lineup = Lineup(
        tuple(args.model or ["default"]),
        tuple(args.backend),
        tuple(args.modes),
        args.lookahead_ms,
        usual_peers if args.peers is None else tuple(args.peers),
        args.libopus,
        args.libspandsp,
    )
    conditions = all_conditions(args.markov, args.trace, args.packet_ms, args.snr or [10 if args.noise else None])
    line = Line(args.narrow_band, args.noise, args.seed, args.full_band)
    metrics = args.metrics or [*USUAL_METRICS, *(["high-band"] if args.full_band else [])]
    plan = Plan(lineup, conditions, tuple(dict.fromkeys(metrics)), line, args.reference)
    passages = choose_passages(args.data, args.split, args.clips)
    # Opened first, so that a place that cannot be written fails before the long part.
    with new_file(args.output, args.force) if args.output else nullcontext() as staged:
        summary = summarize(plan, passages, run_trials(plan, passages, args.jobs))
        print(json.dumps(asdict(summary), indent=1) if args.json else format_summary(summary, args.each))
        if staged:
            staged.write_text(report_page(plan, passages, summary), encoding="utf-8")
