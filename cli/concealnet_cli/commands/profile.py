"""concealnet profile"""

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path

from ..options import Subparsers, add_json, add_output


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser("profile", help="fit an emotion model to one speaker's labelled audio")
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)

    fit = actions.add_parser("fit", help="fit a profile, and write it as a model folder")
    fit.add_argument("audio", type=Path, help="one speaker's recording, or its openSMILE features as CSV or ARFF")
    fit.add_argument("labels", type=Path, help="a CSV file of time (seconds), arousal and valence (-1 to 1)")
    fit.add_argument("--with-emotion", action="store_true", help="use the shipped model's readings as features too")
    add_output(fit, "the model folder to write")
    add_json(fit)
    fit.set_defaults(run=run_fit, extra="profile")

    apply = actions.add_parser("apply", help="run a profile that was fitted on imported features")
    apply.add_argument("model", help="the profile's folder")
    apply.add_argument("features", type=Path, help="the same features of another recording, as CSV or ARFF")
    add_output(apply, "the CSV file to write (default: stdout)", required=False)
    apply.set_defaults(run=run_apply)


def run_fit(args: argparse.Namespace) -> None:
    from concealnet_training.emotion.profile import fit_profile

    summary = fit_profile(args.audio, args.labels, args.output, args.with_emotion, args.force)
    print(json.dumps(asdict(summary)) if args.json else f"{summary}\nWrote {args.output}")


def run_apply(args: argparse.Namespace) -> None:
    from concealnet.emotion.profile import Profile
    from concealnet.loading import load_as
    from concealnet_data.outputs import check_apart, new_file
    from concealnet_data.tables.features import write_estimates

    profile = load_as(Profile, args.model)
    if args.output is None:
        write_estimates(sys.stdout, profile, args.features)
        return
    check_apart([args.output], [args.features])
    with new_file(args.output, args.force) as staged, staged.open("w", encoding="utf-8", newline="") as file:
        write_estimates(file, profile, args.features)
