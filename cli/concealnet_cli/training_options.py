"""Options of the commands that train."""

import argparse
from pathlib import Path


def add_recipe_and_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recipe", help="a shipped recipe's name, or a TOML file")
    parser.add_argument("--data", type=Path, required=True, help="a folder of audio, a manifest, or a RECOLA tree")
    parser.add_argument("--noise", type=Path, help="noise recordings to mix in, for recipes that augment")
    parser.add_argument("--rooms", type=Path, help="room impulse responses, for recipes that augment")
    parser.add_argument("--neutral", type=Path, help="calm speech, which `emotion` learns to read as neutral")
    parser.add_argument("--music", type=Path, help="music, which `emotion` learns is not speech")
    parser.add_argument("--steps", type=int, help="train each stage for this many steps, not the recipe's")
