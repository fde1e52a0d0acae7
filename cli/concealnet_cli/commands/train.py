"""concealnet train"""

import argparse

from ..options import Subparsers, add_output
from ..training_options import add_recipe_and_data


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "train",
        help="train a model from a recipe",
        description="Trains a model. After a kill, the same command goes on from the last checkpoint. "
        "It uses every GPU, and every host in TF_CONFIG.",
    )
    add_recipe_and_data(parser)
    add_output(parser, "the model folder to write")
    parser.set_defaults(run=run, extra="train")


def run(args: argparse.Namespace) -> None:
    from concealnet_training.checkpoint import earlier_releases_recipe, run_folder_for
    from concealnet_training.objective import open_training_data
    from concealnet_training.recipe import load_recipe

    run_folder = run_folder_for(args.output)
    recipe = earlier_releases_recipe(run_folder, args.recipe) or load_recipe(args.recipe, args.steps)
    data = open_training_data(recipe, args.data, args.noise, args.rooms, args.neutral, args.music)

    from concealnet_training.replicas import Replicas  # Slow, so only once the options are known good.
    from concealnet_training.trainer import train

    replicas = Replicas.available()
    losses = train(recipe, data, args.output, args.force, replicas)
    if replicas.is_chief:
        print(f"Wrote {args.output} (validation loss {losses[-1]:.4f}). TensorBoard logs: {run_folder}")
