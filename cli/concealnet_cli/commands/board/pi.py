"""concealnet board pi"""

import argparse
from contextlib import nullcontext
from pathlib import Path

from concealnet_boards.pi.install import ARCHES, ARMHF_PACKAGES, USER_PREFIX

from ...options import Subparsers, add_json, add_output


def register(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser("pi", help="install on Raspberry Pi OS: a bundle, an image, or over ssh")
    ways = parser.add_subparsers(dest="way", metavar="WAY", required=True)

    bundle = ways.add_parser("bundle", help="write an offline installer for Bookworm and Trixie")
    bundle.add_argument("--arch", choices=ARCHES.values(), required=True, help="64-bit or 32-bit Pi OS")
    add_output(bundle, "the folder to write")
    bundle.set_defaults(run=run_bundle)

    image = ways.add_parser("image", help="copy a Pi OS image, so that it installs the bundle on first boot")
    image.add_argument("base", type=Path, help="an .img or .img.xz of Raspberry Pi OS, which is only read")
    add_output(image, "the .img to write")
    image.set_defaults(run=run_image)

    deploy = ways.add_parser("deploy", help="install over ssh, replay the golden vectors, and time the model there")
    deploy.add_argument("destination", metavar="USER@HOST", help="or ssh://USER@HOST:PORT, or a name in ssh's config")
    deploy.add_argument("--ssh-config", type=Path, metavar="FILE", help="in place of ~/.ssh/config")
    place = deploy.add_mutually_exclusive_group()
    place.add_argument("--prefix", default=USER_PREFIX, help="a folder on the Pi, from its home (default: %(default)s)")
    place.add_argument("--system", action="store_true", help="with sudo: for all users, with the `listen` service")
    deploy.add_argument("--seconds", type=float, default=5, help="of each paced loop (default: %(default)s)")
    add_output(deploy, "a file to keep the report in", required=False)
    add_json(deploy)
    deploy.set_defaults(run=run_deploy)

    for way in (bundle, image, deploy):
        way.add_argument("--model", action="append", default=[], help="a model folder to add; may be repeated")
        way.add_argument(
            "--litert", action="store_true", help="add LiteRT, for accelerators and for models that come later"
        )


def run_bundle(args: argparse.Namespace) -> None:
    from concealnet_boards.pi.bundle import make_bundle

    make_bundle(args.output, args.arch, args.model, args.litert, args.force)
    print(f"Wrote {args.output}. Copy it to the Pi, and in it run: python3 install.py")
    if args.arch == "armhf":
        print(f"32-bit Pi OS must have these packages of its own: {' '.join(ARMHF_PACKAGES)}")


def run_image(args: argparse.Namespace) -> None:
    from concealnet_boards.pi.image import make_image
    from concealnet_boards.pi.imager import MANIFEST_SUFFIX

    system = make_image(args.base, args.output, args.model, args.litert, args.force)
    print(f"Wrote {args.output} ({system.release}, {system.arch}).")
    print(f"To flash it with a user, ssh and Wi-Fi, open {args.output.with_suffix(MANIFEST_SUFFIX)} in Imager.")
    if system.missing_packages:
        print(f"Give the Pi a network for its first boot, so that it can fetch: {' '.join(system.missing_packages)}")


def run_deploy(args: argparse.Namespace) -> None:
    from concealnet_boards.pi.deploy import deploy
    from concealnet_boards.pi.remote import Remote
    from concealnet_data.outputs import new_file

    remote = Remote(args.destination, args.ssh_config)
    with new_file(args.output, args.force) if args.output else nullcontext() as kept:
        report = deploy(remote, args.model, None if args.system else args.prefix, args.seconds, args.json, args.litert)
        print(report, end="")
        if kept:
            kept.write_text(report, "utf-8")
