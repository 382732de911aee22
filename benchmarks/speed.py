"""Every interface timed in new processes, beside the peers. A field is one member.

python -m benchmarks.speed [start|peers|planes|own_data|training|scores|readers ...]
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

AUTHORS_STEPS = {"palette": 1000, "palette_undistilled": 1000, "repaint": 9910}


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


def fill(label: str, file: Path, twice: bool = False, **options: Any) -> dict[str, float]:
    return case(f"turbjax.fill, {label}" + ", twice" * twice, "fill", file, options, twice)


def planes(folder: Path) -> None:
    files = {count: samples.planes(folder, count) for count in (1, 64, 640, 4096)}
    output = ("-o", folder / "filled.nc", "--model", "rotating")
    fill("1 plane × 8, nothing cached", files[1], model="rotating")
    for count, file in files.items():
        fill(f"{count:,} planes × 8", file, model="rotating")
    command("turbjax fill, 1 plane × 8, nothing cached", "fill", files[1], *output)
    for count in (1, 64, 4096):
        command(f"turbjax fill, {count:,} planes × 8", "fill", files[count], *output)


def peers(folder: Path) -> None:
    from benchmarks.peers import peer_seconds  # torch is slow to import.

    file, rates = samples.planes(folder, 64), {}
    for method, members in (("palette", 8), ("palette_undistilled", 2), ("repaint", 1)):
        times = fill(f"{method}, 64 × {members}", file, twice=True, model="rotating", method=method, samples=members)
        rates[method] = 64 * members / times["warm"]
    counted, (evaluation, few_steps) = case("counting operations", "flops"), peer_seconds()
    print(f"The stand-in takes {1e3 * evaluation:.0f} ms an evaluation, and {few_steps:.2f} s for 16 steps.")
    for method, rate in rates.items():
        authors, informed = rate * evaluation * AUTHORS_STEPS[method], rate * few_steps
        print(f"{method}: {rate:.1f} fields a second, {authors:,.0f} times the stand-in, {informed:.0f} its 16 steps.")
    achieved, machine = rates["palette"] * counted["member"] / 1e9, counted["machine"] / 1e9
    print(f"Palette does {achieved:.0f} GFLOP/s, {achieved / machine:.0%} of a large matrix product's {machine:.0f}.")


def own_data(folder: Path) -> None:
    """With one minute to choose in, no network is trained."""
    files, model = {side: samples.cloudy(folder, side) for side in (64, 324, 1024)}, folder / "model"
    for side, file in files.items():
        fill(f"auto, {side}² × 8", file, minutes=1)
    command("turbjax fill, auto, 1024² × 8", "fill", files[1024], "-o", folder / "filled.nc", "--minutes=1")
    case("turbjax.train, 200 steps on 324², compiling", "train", files[324], model, 200)
    for side in (324, 1024):
        fill(f"that model, {side}² × 8", files[side], twice=True, model=model)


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
    parts = {part.__name__: part for part in (start, peers, planes, own_data, training, scores, readers)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["XDG_CACHE_HOME"] = folder  # Each part starts with nothing compiled.
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
