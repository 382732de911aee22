"""Every interface timed in new processes, beside the peers. A field is one member.

python -m benchmarks.speed [planes|own_data|training|scores|readers|start ...]
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import turbjax
from benchmarks import samples
from benchmarks.timing import in_new_process

AUTHORS_STEPS = {"palette": 1000, "repaint": 9910}


def run(label: str, *arguments: Any) -> dict[str, float]:
    """Print the process's time and peak memory, and whatever times it reports itself."""
    seconds, memory, output = in_new_process(*map(str, arguments))
    found = json.loads(output.splitlines()[-1]) if output.rstrip().endswith("}") else {}
    calls = "".join(f", {name} call {found[name]:.2f} s" for name in ("first", "warm") if name in found)
    print(f"{label:58} {seconds:7.2f} s {memory / 1e6:6.0f} MB{calls}", flush=True)
    return found | {"process": seconds}


def case(label: str, name: str, *arguments: Any) -> dict[str, float]:
    return run(label, "-m", "benchmarks.cases", name, json.dumps(arguments, default=str))


def command(label: str, *words: Any) -> dict[str, float]:
    return run(label, "-m", "turbjax", *words)


def planes(folder: Path) -> None:
    from benchmarks import peers  # torch is slow to import.

    files = {count: samples.planes(folder, count) for count in (1, 64, 640, 4096)}
    bundled, to_file = {"model": "rotating"}, ("-o", folder / "filled.nc", "--model", "rotating")
    case("turbjax.fill, 1 plane × 8, nothing cached", "fill", files[1], bundled, False)
    case("turbjax.fill, 1 plane × 8", "fill", files[1], bundled, False)
    warm = case("turbjax.fill, 64 planes × 8, twice", "fill", files[64], bundled, True)["warm"]
    case("turbjax.fill, 640 planes × 8", "fill", files[640], bundled, False)
    case("turbjax.fill, 4,096 planes × 1, compiling", "fill", files[4096], bundled | {"samples": 1}, False)
    for count, members in ((1, 8), (64, 8), (4096, 1)):
        command(f"turbjax fill, {count:,} planes × {members}", "fill", files[count], *to_file, "--samples", members)
    slow = case(
        "palette_undistilled, 64 planes × 2, twice",
        "fill",
        files[64],
        bundled | {"method": "palette_undistilled", "samples": 2},
        True,
    )
    repaint = case(
        "repaint, 64 planes × 1, twice", "fill", files[64], bundled | {"method": "repaint", "samples": 1}, True
    )
    counted, (evaluation, few_steps) = case("counting operations", "flops"), peers.peer_seconds()
    rate = 64 * 8 / warm
    rates = {"palette": rate, "repaint": 64 / repaint["warm"]}
    print(f"The stand-in takes {1e3 * evaluation:.0f} ms an evaluation, and {few_steps:.2f} s for 16 steps.")
    for name, each in rates.items():
        print(f"{name}: {each:.1f} fields a second, {each * evaluation * AUTHORS_STEPS[name]:,.0f} times the stand-in.")
    print(f"palette is {rate * few_steps:,.0f} times the 16 steps. Undistilled: {128 / slow['warm']:.0f} a second.")
    achieved, machine = rate * counted["member"] / 1e9, counted["machine"] / 1e9
    print(f"It does {achieved:.0f} GFLOP/s, {achieved / machine:.0%} of a large matrix product's {machine:.0f}.")


def own_data(folder: Path) -> None:
    """With one minute to choose in, no network is trained."""
    for side in (64, 324, 1024):
        case(f"turbjax.fill, auto, {side}² × 8", "fill", samples.cloudy(folder, side), {"minutes": 1}, False)
    command(
        "turbjax fill, auto, 1024² × 8", "fill", samples.cloudy(folder, 1024), "-o", folder / "filled.nc", "--minutes=1"
    )
    case("turbjax.train, 200 steps on 324², compiling", "train", samples.cloudy(folder, 324), folder / "model", 200)
    for side in (324, 1024):
        case(
            f"turbjax.fill, that model, {side}² × 8, twice",
            "fill",
            samples.cloudy(folder, side),
            {"model": folder / "model"},
            True,
        )


def training(folder: Path) -> None:
    words = [
        "--config=configs/palette.py",
        "--mode=train",
        f"--workdir={folder / 'periodic'}",
        "--config.train.distil=0",
    ]
    words += ["--config.train.budget.steps=41", "--config.train.settings.validation_fields=32"]
    run("the bundled model's recipe, 41 steps, compiling", "-m", "experiments.main", *words)
    print(f"Training: {40 * 32 / json.loads(turbjax.load(folder / 'periodic').record)['seconds']:.0f} planes a second.")


def scores(folder: Path) -> None:
    for count in (2_000, 20_480):
        case(f"all scores, {count:,} planes × 8", "scores", count)


def readers(folder: Path) -> None:
    for kind in samples.FORMATS:
        samples.series(folder, kind, 1000)
        case(f"turbjax.read, 1,000 files of 32²: {kind}", "read", folder, f"{Path(kind).stem}[0-9]*")


def start(folder: Path) -> None:
    run("import turbjax", "-c", "import turbjax")
    command("turbjax --help", "--help")


def main() -> None:
    parts = {part.__name__: part for part in (start, planes, own_data, training, scores, readers)}
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
