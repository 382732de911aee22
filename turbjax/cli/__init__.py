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

    fill = commands.add_parser("fill", parents=[reading], help="fill gaps with a trained model")
    fill.add_argument("files", nargs="+", type=Path, metavar="FILE")
    fill.add_argument("-o", "--output", type=Path, required=True, help="a .nc, .npy or .csv file")
    fill.add_argument("--model", required=True, metavar="NAME-or-DIR", help="rotating is the bundled one")
    fill.add_argument("--method", default="palette", help="palette (the default), repaint or kriging")
    fill.add_argument("--samples", type=int, default=8, help="members for each field (8)")
    fill.add_argument("--seed", type=int, default=0)
    fill.add_argument(
        "--exclude", type=Path, metavar="MASK", help="a file of one field, 1 where nothing is to be filled"
    )
    fill.add_argument("--no-check", action="store_true", help="use the model even on data unlike its training set")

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
        sys.exit("error: " + " ".join(str(error).split()))
    except KeyboardInterrupt:
        sys.exit(130)
