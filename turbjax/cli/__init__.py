"""The `turbjax` command. Each subcommand imports what it needs, so that `--help` is instant."""

import argparse
import importlib
import sys
from collections.abc import Sequence
from pathlib import Path

from turbjax.errors import InputError


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def parser() -> argparse.ArgumentParser:
    reading = argparse.ArgumentParser(add_help=False)
    group = reading.add_argument_group("reading, where a file leaves it open")
    group.add_argument("--variables", type=_names, default=(), metavar="A,B", help="the fields to take")
    group.add_argument("--axes", default="", help="a letter for each axis of an array, from t, y, x and c, as in yxt")
    group.add_argument(
        "--columns", type=_names, default=(), metavar="x,y,u,v", help="a name for each column of a table"
    )
    group.add_argument("--drop-outliers", action="store_true", help="turn what the median test finds into gaps")

    top = argparse.ArgumentParser(prog="turbjax", description="Fill gaps in turbulent flow fields.")
    commands = top.add_subparsers(dest="command", required=True)

    info = commands.add_parser("info", parents=[reading], help="describe files or a model")
    info.add_argument("files", nargs="+", metavar="FILE-or-MODEL")
    info.add_argument("-o", "--output", type=Path, metavar="PNG", help="also draw the first frame in this file")

    gappy = argparse.ArgumentParser(add_help=False, parents=[reading])
    gappy.add_argument("files", nargs="+", type=Path, metavar="FILE")
    gappy.add_argument("--seed", type=int, default=0)
    gappy.add_argument("--exclude", type=Path, metavar="MASK", help="a file of one field, 1 on land or solid bodies")
    gappy.add_argument("--periodic", default="", choices=("x", "y", "xy", "yx"), help="the axes that wrap round")
    gappy.add_argument(
        "--symmetries", type=_names, default=(), metavar="A,B", help="of mirror_x, mirror_y and quarter_turns"
    )

    fill = commands.add_parser("fill", parents=[gappy], help="fill gaps, and say how far to trust the result")
    fill.add_argument("-o", "--output", type=Path, required=True, help="a .nc, .npy or .csv file")
    fill.add_argument("--model", metavar="NAME-or-DIR", help="without one, it learns from the files themselves")
    fill.add_argument(
        "--method",
        default="auto",
        help="auto, biharmonic, kriging, kriging_in_time, time, dineof or diffusion; with a model, palette or repaint",
    )
    fill.add_argument("--samples", type=int, default=8, help="members for each field (8)")
    fill.add_argument("--minutes", type=float, default=5.0, help="the most time for fitting and choosing (5)")
    fill.add_argument("--fill-unseen", action="store_true", help="fill even what no frame of a long series shows")
    fill.add_argument("--no-check", action="store_true", help="use the model even on data unlike its training set")

    train = commands.add_parser("train", parents=[gappy], help="learn a model from gappy files")
    train.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    budget = train.add_mutually_exclusive_group()
    budget.add_argument("--minutes", type=float, default=30.0, help="the most time (30)")
    budget.add_argument("--steps", type=int, help="the most steps, for a repeatable run")

    simulate = commands.add_parser("simulate", help="make training data: rotating turbulence in a periodic box")
    simulate.add_argument("-o", "--output", type=Path, required=True, help="a .nc file")
    simulate.add_argument("--grid", type=int, help="points along a side (256 with a GPU, else 96)")
    simulate.add_argument("--snapshots", type=int, default=100, help="how many to keep (100)")
    simulate.add_argument("--rotation", type=float, default=8.0, help="the rate of rotation (8)")
    simulate.add_argument("--interval", type=float, default=1.0, help="time between snapshots (1)")
    simulate.add_argument("--spin-up", type=float, default=70.0, help="time before the first snapshot (70)")
    simulate.add_argument("--runs", type=int, help="independent runs that share the snapshots (one for each GPU)")
    simulate.add_argument("--seed", type=int, default=0)
    simulate.add_argument("--volumes", action="store_true", help="keep every level, and not 32 planes")
    simulate.add_argument("--courant", type=float, default=2.7, help="lower it for shorter time steps (2.7)")

    score = commands.add_parser("score", parents=[reading], help="score an output against the truth")
    score.add_argument("files", nargs="+", type=Path, metavar="TRUTH")
    score.add_argument("filled", type=Path, metavar="FILLED")
    score.add_argument("--not-periodic", action="store_true", help="differences along x do not wrap round")
    return top


def reading_options(arguments: argparse.Namespace) -> dict:
    return {name: getattr(arguments, name) for name in ("variables", "axes", "columns", "drop_outliers")}


def main(words: Sequence[str] | None = None) -> None:
    arguments = parser().parse_args(words)
    try:
        importlib.import_module(f"turbjax.cli.{arguments.command}").run(arguments)
    except (InputError, OSError) as error:
        from turbjax import hosts

        hosts.fail("error: " + " ".join(str(error).split()))
    except KeyboardInterrupt:
        sys.exit(130)
