"""Options of the commands that simulate loss."""

import argparse
from pathlib import Path

from concealnet.errors import InputError
from concealnet_data.simulation.markov import MarkovLoss

from .options import natural

CHAIN_HELP = "a Markov chain: the chances that a lost packet follows a lost one, and a received one a received one"


def chain(text: str) -> MarkovLoss:
    try:
        p_l, p_n = map(float, text.strip("()").split(","))
        return MarkovLoss(p_l, p_n)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected two chances such as 0.5,0.9, not {text!r}") from None


def add_seed(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--seed", type=natural, default=0, help="for the random losses (default: %(default)s)")


def add_chain(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--markov", type=chain, default="0.5,0.9", metavar="P_L,P_N", help=f"{CHAIN_HELP} (default: %(default)s)"
    )


def add_loss(parser: argparse.ArgumentParser) -> None:
    """One chain or one trace, for one recording."""
    source = parser.add_mutually_exclusive_group()
    add_chain(source)
    source.add_argument("--trace", type=Path, help="a file with a line for each packet, 1 = lost")
    parser.add_argument("--packet-ms", type=float, default=20, help="a packet's length (default: %(default)s)")
    add_seed(parser)
