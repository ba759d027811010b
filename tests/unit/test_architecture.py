"""Imports point one way, as docs/architecture.md says."""

import ast
from graphlib import TopologicalSorter

import pytest

# A part may import only itself and those before it.
PARTS = [
    "_arguments",
    "_errors",
    "_pickling",
    "_pad",
    "_alone",
    "_batch",
    "_collate",
    "_check",
    "integrations",
    "teaching",
    "_reference",
    "_workshop",
    "__main__",
]


@pytest.fixture(scope="module")
def imports(root):
    """Each module's imports from the package, those inside functions too."""
    paths, found = {}, {}
    for path in (root / "src" / "padwise").rglob("*.py"):
        parts = path.relative_to(root / "src").with_suffix("").parts
        paths[".".join(parts).removesuffix(".__init__")] = path
    for module, path in paths.items():
        names = set()
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{path.name} has a relative import"
                # In `from package import name`, the name may be a module.
                for alias in node.names:
                    inner = f"{node.module}.{alias.name}"
                    names.add(inner if inner in paths else node.module)
            elif isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
        found[module] = {name for name in names if name.startswith("padwise")}
    return found


def test_there_is_no_import_cycle(imports):
    assert set(TopologicalSorter(imports).static_order()) == set(imports)


def test_no_part_imports_a_later_one(imports):
    def place(module):
        # `padwise` itself exports the library, which ends with _check.
        return PARTS.index(module.split(".")[1] if "." in module else "_check")

    backwards = [
        (module, name)
        for module, names in imports.items()
        for name in names
        if place(name) > place(module)
    ]
    assert backwards == []
