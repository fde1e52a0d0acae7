"""concealnet tune"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from ..options import Subparsers, add_json, add_output, count
from ..training_options import add_recipe_and_data


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "tune",
        help="search a recipe's hyperparameters",
        description="Searches the values in a recipe's [search] table, or else its learning rates, with TPE and "
        "Hyperband. The same command resumes a search, or adds a worker to it.",
    )
    add_recipe_and_data(parser)
    parser.add_argument("--storage", required=True, help="the study: a file, or a database's URL")
    parser.add_argument("--trials", type=count, default=50, help="of all workers together (default: %(default)s)")
    add_output(parser, "the best recipe to write, as TOML", required=False)
    add_json(parser)
    parser.set_defaults(run=run, extra="train")


def run(args: argparse.Namespace) -> None:
    import tomli_w

    from concealnet_data.outputs import check_apart, check_free, new_file
    from concealnet_training.objective import open_training_data
    from concealnet_training.tuning.search_space import SearchSpace

    space = SearchSpace.of(args.recipe)
    data = open_training_data(
        space.recipe_with({}, args.steps), args.data, args.noise, args.rooms, args.neutral, args.music
    )
    if args.output:
        check_free(args.output, args.force)

    from concealnet_training.tuning.search import tune  # Slow, so only once the options are known good.

    best = tune(space, data, args.storage, args.trials, args.steps)
    if args.output:
        check_apart([args.output], [Path(args.recipe), Path(args.storage), args.data])
        with new_file(args.output, args.force) as path:
            path.write_text(tomli_w.dumps(best.recipe), encoding="utf-8")
    if args.json:
        print(json.dumps(asdict(best), indent=1))
        return
    print(f"{best.completed_trials} trials ran to their end, and {best.stopped_trials} were stopped early.")
    print(f"The best has validation loss {best.loss:.4f}:")
    print("\n".join(f"  {path} = {json.dumps(value)}" for path, value in best.values.items()))
