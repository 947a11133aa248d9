"""Each part of the source uses only the layers before it, as docs/architecture.md lays them out."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# Parts in one layer do not use each other.
PYTHON_LAYERS = [
    ["_core", "__version__"],
    ["_utils"],
    ["boxes", "curves"],
    ["masks"],
    ["resampling"],
    ["segmentation", "generation", "calibration"],
    ["detection"],
    ["cocoapi", "loading"],
    ["integrations"],
    ["compat"],
    ["report"],
    ["cli"],
    ["__init__", "__main__"],
]
DETECTION_LAYERS = [
    ["__init__", "protocol_options"],
    ["protocols", "data"],
    ["formats", "engine"],
    ["checks", "analysis", "subsets", "saving"],
    ["result"],
    ["evaluate", "single_image", "streaming"],
    ["tune", "gap"],
]
CPP_LAYERS = [
    ["base"],
    ["simd"],
    ["io"],
    ["boxes", "masks"],
    ["detection", "counting"],
    ["bindings"],
]


def imported_names(path):
    """Yield the full name of all that a module imports, even inside functions."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def may_use(layers, user, used):
    depth = {part: index for index, layer in enumerate(layers) for part in layer}
    assert {user, used} <= depth.keys(), f"give {user} and {used} a layer"
    return user == used or depth[used] < depth[user]


def upward_imports(package, layers):
    folder = ROOT.joinpath("python", *package.split("."))
    for path in folder.rglob("*.py"):
        user = path.relative_to(folder).parts[0].removesuffix(".py")
        for name in imported_names(path):
            if name.startswith(f"{package}."):
                used = name.removeprefix(f"{package}.").partition(".")[0]
                if not may_use(layers, user, used):
                    yield f"{path} imports {name}"


def test_the_package_imports_only_from_earlier_layers():
    assert list(upward_imports("boxscore", PYTHON_LAYERS)) == []


def test_detection_imports_only_from_earlier_layers():
    assert list(upward_imports("boxscore.detection", DETECTION_LAYERS)) == []


def test_the_core_includes_only_earlier_layers_and_only_bindings_know_python():
    for path in (ROOT / "cpp").rglob("*.[ch]pp"):
        user, text = path.relative_to(ROOT / "cpp").parts[0], path.read_text("utf-8")
        for used in re.findall(r'#include "(\w+)/', text):
            assert may_use(CPP_LAYERS, user, used), f"{path} includes {used}"
        assert user == "bindings" or not re.search("#include <(pybind11|Python)", text), path
