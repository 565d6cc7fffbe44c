"""Rules for the package as a whole, which the layers in pyproject.toml do not cover."""

import ast
import graphlib
from collections import defaultdict
from pathlib import Path

import grimp

import cbir_index

PACKAGE = Path(cbir_index.__file__).parent


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions and under TYPE_CHECKING count too."""
    graph = grimp.build_graph("cbir_index", cache_dir=None)
    imports = {each: graph.find_modules_directly_imported_by(each) for each in graph.modules}
    circles = []
    while circle := _a_circle(imports):
        circles.append(" -> ".join(circle))
        imports[circle[0]].remove(circle[1])
    assert not circles, "\n".join(circles)


def _a_circle(imports):
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as error:
        return error.args[1][::-1]
    return None


def test_no_two_classes_share_a_name():
    """`_Name` counts as `Name`, since a search for one finds both."""
    places = defaultdict(list)
    for path in sorted(PACKAGE.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ClassDef):
                places[node.name.lstrip("_")].append(path.relative_to(PACKAGE).as_posix())
    shared = [f"{name}: {', '.join(paths)}" for name, paths in places.items() if len(paths) > 1]
    assert not shared, "\n".join(shared)
