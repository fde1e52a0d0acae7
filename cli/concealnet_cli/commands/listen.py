"""concealnet listen"""

import argparse
import json
import sys
from contextlib import ExitStack
from dataclasses import asdict

from concealnet.errors import InputError

from ..input_options import add_payloads, payloads
from ..options import Subparsers, add_json, add_model, add_output

_DELAYS_MS = {"min": 20, "max": 1000}  # The receiver's, whose import would slow every command down.


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "listen",
        help="receive RTP, conceal its losses, and play or record it",
        description="Receives one RTP sender at a time over UDP, until Ctrl-C.",
    )
    parser.add_argument("--port", type=int, default=5004, help="0 takes a free one (default: %(default)s)")
    parser.add_argument("--host", default="127.0.0.1", help="0.0.0.0 lets other machines in (default: %(default)s)")
    add_output(parser, "an audio file to write, or - for 16-bit PCM on stdout (default: play)", required=False)
    parser.add_argument("--play", action="store_true", help="play as well as writing")
    parser.add_argument("--device", help="the sound device's name or number")
    parser.add_argument("--rate", type=int, help="the output's sample rate (default: the codec's)")
    add_payloads(parser)
    for bound, default in _DELAYS_MS.items():
        help_text = "of the jitter buffer (default: %(default)s)"
        parser.add_argument(f"--{bound}-delay-ms", type=float, default=default, metavar="MS", help=help_text)
    parser.add_argument("--idle", type=float, metavar="SECONDS", help="stop once the sender has been silent this long")
    add_model(parser)
    parser.add_argument(
        "--emotion",
        nargs="?",
        const="emotion",
        metavar="MODEL",
        help="print arousal and valence as they come, from the shipped model or from a folder such as a profile",
    )
    add_json(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from concealnet import Concealer
    from concealnet.emotion.model import EmotionModel
    from concealnet.loading import load_as
    from concealnet_apps.emotion.live import emotion_sink, line_printer
    from concealnet_apps.listen.server import ListenOptions, RtpServer, stop_on_signals
    from concealnet_apps.listen.sinks import Sink, file_sink, pipe_sink, speaker_sink
    from concealnet_apps.listen.udp import bind
    from concealnet_data.progress import tqdm

    pipes, plays = str(args.output) == "-", args.play or args.device is not None or args.output is None
    if pipes and sys.stdout.isatty():
        raise InputError("-o - writes raw PCM, so pipe it into a program or a file")
    options = ListenOptions(args.rate, payloads(args), args.min_delay_ms, args.max_delay_ms, args.idle, plays)
    model = load_as(Concealer, args.model, args.backend)
    emotion = load_as(EmotionModel, args.emotion, args.backend) if args.emotion else None
    results = sys.stderr if pipes else sys.stdout
    with stop_on_signals() as stop, bind(args.host, args.port) as udp, ExitStack() as outputs:
        server = RtpServer(udp, model, options)
        sinks: list[Sink] = [speaker_sink(args.device)] if plays else []
        file = outputs.enter_context(file_sink(args.output, args.force)) if args.output and not pipes else None
        if pipes:
            sinks.append(pipe_sink)
        if emotion:
            sinks.append(emotion_sink(emotion, line_printer(results, args.json)))
        print("Listening on {} port {}; Ctrl-C stops".format(*udp.getsockname()), file=sys.stderr, flush=True)
        with tqdm(desc="Waiting for a sender", bar_format="{desc}", leave=False, disable=None) as line:
            status = server.run(sinks, file, stop, lambda status: line.set_description_str(str(status)))
    summary = json.dumps(asdict(status)) if args.json else f"{status}; {status.sample_rate} Hz"
    print(summary, file=sys.stderr if emotion and not args.json else results)  # A CSV table takes no other lines.
