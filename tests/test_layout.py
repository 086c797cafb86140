"""The source keeps to the layout in CONTRIBUTING.md."""

import ast
import re

from conftest import ROOT

import blockband
from blockband.kernels.state import STATE

SOURCE = ROOT / "src" / "blockband"


def layers():
    rows = re.findall(r"(?m)^\| (`.*?`) \|", (ROOT / "CONTRIBUTING.md").read_text("utf-8"))
    return {name: depth for depth, row in enumerate(rows) for name in re.findall(r"`(\w+)", row)}


def imported(tree):
    """The parts of the package that this code imports, be it only for its annotations."""
    modules = (node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom))
    return {module.split(".")[1] for module in modules if module.startswith("blockband.")}


def test_imports_point_down():
    depth = layers()
    files = [path for path in SOURCE.rglob("*.py") if path.parent != SOURCE or path.stem[0] != "_"]
    assert len(files) > 50
    for path in files:
        own = path.relative_to(SOURCE).parts[0].removesuffix(".py")
        others = imported(ast.parse(path.read_text("utf-8")))
        assert all(depth[other] >= depth[own] for other in others), path
        assert own != "reference" or others <= {own}


def test_one_module_outside_the_kernels_knows_the_states_fields():
    # A table has a "count" and an "x_min" too, so those names alone show nothing.
    fields = "|".join(set(STATE.names) - {"count", "x_min", "x_max"})
    pattern = re.compile(rf"""\bSTATE\b|\["({fields})"\]|records\["\w+"\]""")
    knowing = {path for path in SOURCE.rglob("*.py") if pattern.search(path.read_text("utf-8"))}
    assert {path for path in knowing if path.parent.name != "kernels"} == {
        SOURCE / "core/states.py"
    }


def test_no_module_takes_a_name_that_old_pickles_use():
    assert not [
        old for old in blockband._RETIRED if list(SOURCE.glob(old.replace(".", "/") + ".py"))
    ]
