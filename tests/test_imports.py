"""What import-linter's contracts cannot see."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

SOURCE = Path(__file__).parents[1] / "interpolants"
# These have no public face, so each of their modules is a door.
SHARED = {"_asymptotics", "_fitting", "_util"}


def test_no_circle_runs_through_a_package():
    """The contracts compare siblings, and so miss a module that imports its own package."""
    graph = grimp.build_graph("interpolants", "interpolants_solvers", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert imports["interpolants_solvers._operators"]
    TopologicalSorter(imports).prepare()  # or a CycleError, which lists the circle


@pytest.mark.slow
def test_the_tools_for_data_load_no_theory():
    script = "import sys, interpolants.estimators, interpolants.assess; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "interpolants.assess" in loaded
    for part in "theory", "fsd", "geometry", "models", "covariance":
        assert f"interpolants.{part}" not in loaded


def test_a_package_has_two_doors_its_top_level_and_internal():
    graph, strays = grimp.build_graph("interpolants", cache_dir=None), set()
    for importer in graph.modules - {"interpolants"}:
        for imported in graph.find_modules_directly_imported_by(importer) - {"interpolants"}:
            _, package, *inside = imported.split(".")
            is_door = package in SHARED or inside in ([], ["internal"])
            if not is_door and package != importer.split(".")[1]:
                strays.add((importer, imported.rpartition(".")[0]))
    assert strays == {("interpolants.spectral", "interpolants.theory._spectral")}  # its own names


def private_members(package):
    """Those that its classes define, and those that its code reads."""
    files = [*SOURCE.glob(f"{package}.py"), *SOURCE.glob(f"{package}/**/*.py")]
    defined, read = set(), set()
    for node in (node for path in files for node in ast.walk(ast.parse(path.read_bytes()))):
        match node:
            case ast.FunctionDef(name=name) | ast.Name(id=name, ctx=ast.Store()):
                defined.add(name)
            case ast.Attribute(value=ast.Name(id="self" | "cls") | ast.Call(ast.Name("super"))):
                defined.add(node.attr)
            case ast.Attribute(attr=name) if name.startswith("_") and not name.startswith("__"):
                read.add(name)
            case ast.Call(args=[*_, ast.Constant(str(name))] | [_, ast.Constant(str(name)), _]):
                read.update(re.findall(r"^_[a-z]\w+$", name))  # as in getattr
    return defined, read


# ruff's SLF001 would also stop two classes of one package from sharing a member.
@pytest.mark.parametrize(
    "package", sorted({path.stem for path in SOURCE.iterdir()} - {"__pycache__", "py", "solvers"})
)
def test_no_package_reads_a_private_member_of_another(package):
    defined, read = private_members(package)
    assert read - defined - {"_replace", "_asdict", "_fields"} == set()
