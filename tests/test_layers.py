"""Imports go down the table of docs/architecture.md, or along a row without cycles."""

import ast
import graphlib

from conftest import ROOT, run_python

LAYERS = [
    {"errors", "types", "spectral", "parallel", "storage", "hosts", "series", "tiles"},
    {"nn", "masks", "metrics", "data", "io", "dns", "classical", "holdout"},
    {"diffusion"},
    {"model", "residual", "training"},
    {"methods"},
    {"api", "gappy", "record", "intake", "auto", "labelled", "suitability", "evaluation", "plotting"},
    {"cli", "__main__"},
]
HEIGHT = {name: height for height, layer in enumerate(LAYERS) for name in layer}
SOURCES = {
    file: file.relative_to(ROOT / "turbjax").with_suffix("").parts[0] for file in (ROOT / "turbjax").rglob("*.py")
}


def imports(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from ((prefix + alias.name).split(".") for alias in node.names)


def test_imports_go_down():
    uses = {name: set() for name in HEIGHT}
    for file, name in SOURCES.items():
        if name != "__init__":
            uses[name] |= {parts[1] for parts in imports(file) if parts[0] == "turbjax"} - {name}
        assert not {parts[0] for parts in imports(file)} & {"experiments", "configs", "pickle"}
    assert [(name, used) for name in uses for used in uses[name] if HEIGHT[used] > HEIGHT[name]] == []
    graphlib.TopologicalSorter(uses).prepare()


def test_devices_and_orbax_each_have_one_home():
    for word, home in (("jax.pmap", "parallel"), ("import orbax", "storage")):
        assert {name for file, name in SOURCES.items() if word in file.read_text(encoding="utf-8")} == {home}


def test_filling_imports_nothing_slow_that_it_does_not_use():
    loaded = run_python("-c", "import sys, turbjax; turbjax.fill, turbjax.load(); print(*sys.modules)").stdout.split()
    assert not {"orbax", "tensorflow_datasets", "matplotlib", "xarray", "optax"} & set(loaded)
