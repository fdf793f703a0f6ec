import ast
from pathlib import Path

import pyro_vice

PACKAGE = Path(pyro_vice.__file__).parent
# A part imports only from itself and from those before it.
ORDER = [
    "_version",
    "errors",
    "limits",
    "phrases",
    "protection",
    "atomic",
    "threads",
    "workers",
    "settings",
    "tasks",
    "data",
    "io",
    "identification",
    "speed",
    "models",
    "guides",
    "posterior",
    "inference",
    "runs",
    "analyses",
    "report.sentences",
    "workflow",
    "planning",
    "diagnostics",
    "report",
    "api",
    "estimator",
    "cli",
    "fit",
    "__main__",
    "__init__",
]
ONLY_IN = {"arviz": "diagnostics", "matplotlib": "report", "jinja2": "report", "llvmlite": "speed"}


def part_of(path):
    return next(part for part in (".".join(path[:2]), path[0]) if part in ORDER)


def imports():
    for file in PACKAGE.rglob("*.py"):
        part = part_of(file.relative_to(PACKAGE).with_suffix("").parts)
        tree = ast.parse(file.read_text(encoding="utf-8"))
        if part == "tasks":  # the later parts call a response with their own objects
            tree.body = [x for x in tree.body if not ast.unparse(x).startswith("if TYPE_CHECKING")]
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom):
                yield part, node.module.split(".")
            elif isinstance(node, ast.Import):
                yield from ((part, alias.name.split(".")) for alias in node.names)


def test_imports_run_one_way():
    own = [(part, part_of(module[1:])) for part, module in imports() if module[0] == "pyro_vice"]
    assert [(a, b) for a, b in own if ORDER.index(b) > ORDER.index(a)] == []


def test_heavy_libraries_stay_in_their_part():
    assert [(part, m) for part, m in imports() if ONLY_IN.get(m[0], part) != part] == []


def test_every_public_name_exists():
    assert all(hasattr(pyro_vice, name) for name in pyro_vice.__all__)
