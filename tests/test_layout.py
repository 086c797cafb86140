"""Imports point one way: down the table in CONTRIBUTING.md."""

import ast
import re

from conftest import ROOT

SOURCE = ROOT / "src" / "blockband"


def layers():
    rows = re.findall(r"(?m)^\| (`.*?`) \|", (ROOT / "CONTRIBUTING.md").read_text("utf-8"))
    return {name: depth for depth, row in enumerate(rows) for name in re.findall(r"`(\w+)", row)}


def imported(node):
    """The parts of the package that are imported when this code runs."""
    if isinstance(node, ast.ImportFrom) and node.module.startswith("blockband."):
        yield node.module.split(".")[1]
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported(child)


def test_imports_point_down():
    depth = layers()
    files = [path for path in SOURCE.rglob("*.py") if path.parent != SOURCE or path.stem[0] != "_"]
    assert len(files) > 50
    for path in files:
        own = path.relative_to(SOURCE).parts[0].removesuffix(".py")
        others = set(imported(ast.parse(path.read_text("utf-8"))))
        assert all(depth[other] >= depth[own] for other in others), path
        assert own != "reference" or not others
