"""The package is layered: a module imports only from its own layer and those before it."""

import ast
import subprocess
import sys
from pathlib import Path

import ctr_teach
from ctr_teach.registry import MODELS

LAYERS = [
    *["metrics", "registry", "features", "datasets", "compiled", "training"],
    *["estimator", "classic", "deep", "experiments", "plots", "site", "book", "cli"],
]
PACKAGE = Path(ctr_teach.__file__).parent


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_one_way():
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        layer = LAYERS.index(path.relative_to(PACKAGE).parts[0].removesuffix(".py"))
        for module in imported_modules(path):
            if module.startswith("ctr_teach."):
                assert module.split(".")[1] in LAYERS[: layer + 1], (
                    f"{path} imports {module}"
                )


def test_the_package_loads_no_heavy_library():
    code = "import sys, ctr_teach; ctr_teach.FM; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "ctr_teach.classic" in loaded
    assert not {"jax", "matplotlib", "altair", "lightgbm"} & set(loaded)


def test_the_registry_is_one_family_tree():
    assert [model.name for model in MODELS.values() if model.parent is None] == ["LR"]
    for model in MODELS.values():
        assert model.load().__name__ == model.name
        assert model.parent is None or MODELS[model.parent].year <= model.year
