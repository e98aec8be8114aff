"""Imports run one way, and each part keeps to its job."""

import ast
import tomllib
from collections import Counter
from pathlib import Path

import networkx
import pytest

from c40face.pipeline.recogniser.methods import METHODS

ROOT = Path(__file__).parents[1]
LAYERS = ["root", "kernels", "topology", "pipeline", "run"]


def module_name(path):
    parts = path.relative_to(ROOT).with_suffix("").as_posix().removeprefix("run/root/").split("/")
    return ".".join(["c40face", *parts]).removesuffix(".__init__")


MODULES = {
    module_name(path): ast.parse(path.read_text(encoding="utf-8"))
    for folder in LAYERS[1:]
    for path in (ROOT / folder).rglob("*.py")
    if path.name != "__main__.py"
}


def imports(tree):
    """The modules that are imported anywhere in it, also late or for type checking alone."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


GRAPH = networkx.DiGraph(
    (name, other) for name, tree in MODULES.items() for other in imports(tree) if other in MODULES
)


def height(module):
    folder = [*module.split("."), ""][1]
    return LAYERS.index(folder) if folder in LAYERS else 0


def within(*packages):
    starts = tuple(f"c40face.{package}." for package in packages)
    return {name: tree for name, tree in MODULES.items() if f"{name}.".startswith(starts)}


def words(tree):
    return {getattr(node, key, None) for node in ast.walk(tree) for key in ("id", "attr")}


def test_a_late_import_is_seen():
    assert list(imports(ast.parse("def f():\n    from c40face import run"))) == ["c40face.run"]


def test_a_layer_imports_only_those_below_it():
    assert {height(name) for name in GRAPH} == set(range(len(LAYERS)))
    assert not [(a, b) for a, b in GRAPH.edges if height(a) < height(b)]


def test_imports_run_in_no_circle():
    assert not list(networkx.simple_cycles(GRAPH))


@pytest.mark.parametrize("folder", sorted(set(METHODS.values())))
def test_only_the_papers_experiments_and_figures_import_a_method(folder):
    own = within(f"pipeline.{folder}")
    users = {a for a, b in GRAPH.edges if b in own} - own.keys()
    assert own
    assert users <= within("pipeline.papers", "run").keys()


def test_only_the_driver_and_the_start_of_a_command_know_of_ranks():
    knowing = {
        name
        for name, tree in within("kernels", "pipeline", "run").items()
        if "ranks.rank" in ast.unparse(tree)
        or "ranks.size" in ast.unparse(tree)
        or words(tree) & {"Ranks", "communicators", "is_host", "speaks", "COMM_WORLD"}
    }
    driver = {"c40face.pipeline.recogniser.driver", "c40face.pipeline.recogniser.reader"}
    assert knowing == {*driver, "c40face.run.main"}


def test_only_the_command_line_prints():
    printing = {name for name, tree in MODULES.items() if "print" in words(tree)}
    assert printing <= within("run").keys()


def test_a_name_stands_for_one_class():
    classes = (
        n.name for tree in MODULES.values() for n in tree.body if isinstance(n, ast.ClassDef)
    )
    assert not [name for name, n in Counter(classes).items() if n > 1 and name[0] != "_"]


def test_every_package_is_installed():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    found = {module_name(p) for top in LAYERS[1:] for p in (ROOT / top).rglob("__init__.py")}
    assert set(project["tool"]["setuptools"]["packages"]) == found
