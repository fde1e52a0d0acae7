"""concealnet board web"""

import argparse
import shlex

from concealnet.dsp.pcm import SAMPLE_RATES

from ...options import Subparsers
from . import add_library_options


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "web", help="write WebAssembly, a JavaScript module and a page that plays through it"
    )
    add_library_options(parser, "default and emotion")
    parser.set_defaults(run=run, extra="boards")


def run(args: argparse.Namespace) -> None:
    from concealnet_boards.web.writer import write_site

    write_site(args.output, args.model, args.rate or SAMPLE_RATES, args.force)
    serve = f"python -m http.server -b 127.0.0.1 -d {shlex.quote(str(args.output))}"
    print(f"Wrote {args.output}. To hear it, run this and open http://127.0.0.1:8000: {serve}")
