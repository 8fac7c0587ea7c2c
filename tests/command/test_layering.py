"""Each folder includes only what docs/architecture.md says that it may use."""

import os
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FORMATS = [f"src/formats/{path.name}" for path in sorted((ROOT / "src/formats").iterdir()) if path.is_dir()]
BINDINGS = [f"bindings/{path.name}" for path in sorted((ROOT / "bindings").iterdir()) if path.is_dir()]

# A folder may also use what these may. All may use the public API.
MAY_USE = {
    "include": [],
    "src/graph": [],
    "src/ops": ["src/graph"],
    "src/passes": ["src/ops"],
    "src/formats": ["src/passes"],
    **{name: ["src/formats"] for name in FORMATS},
    "src/kernels": [],
    "src/engine": ["src/passes", "src/kernels"],
    "src/rounding": ["src/passes"],
    "src/quantize": ["src/engine"],
    "src/data": ["src/graph"],
    "src/trace": ["src/engine", "src/rounding"],
    "src/api": [*FORMATS, "src/quantize", "src/data", "src/trace"],
    "src/report": ["src/api"],
    "src/tensorflow": ["src/api"],
    "src/cli": [],
    **{name: [] for name in BINDINGS},
    "bindings/ge": ["src/api"],  # it is compiled into the library
    "bindings/nbg_parser": ["src/formats/nbg"],  # it builds without the library
}


def folder_of(path):
    """The innermost one in the table."""
    return next((str(parent) for parent in path.relative_to(ROOT).parents if str(parent) in MAY_USE), None)


def reach(folder):
    return {"include", folder}.union(*map(reach, MAY_USE[folder]))


def included_by(source):
    for name in re.findall(r'^#include ["<](.+)[">]', source.read_text(), re.MULTILINE):
        places = (Path(os.path.normpath(base / name)) for base in (source.parent, ROOT / "src", ROOT / "include"))
        if header := next(filter(Path.is_file, places), None):
            yield header


SOURCES = [
    path for top in ("include", "src", "bindings") for path in (ROOT / top).rglob("*") if path.suffix in (".h", ".cpp")
]


def test_the_table_has_every_folder():
    assert {folder_of(source) for source in SOURCES} <= set(MAY_USE)


def test_each_folder_uses_only_what_it_may():
    uses = [(source, header) for source in SOURCES for header in included_by(source)]
    assert len(uses) > len(SOURCES)
    breaches = [(source, header) for source, header in uses if folder_of(header) not in reach(folder_of(source))]
    assert [f"{source.relative_to(ROOT)} includes {header.relative_to(ROOT)}" for source, header in breaches] == []


@pytest.mark.parametrize("folder", ["graph", "ops", "passes", "kernels", "engine", "quantize", "trace"])
def test_the_core_names_no_format_outside_comments(folder):
    names = "|".join(["graphdef", "litert", *(Path(name).name for name in FORMATS)])
    sources = [source for source in SOURCES if folder_of(source) == f"src/{folder}"]
    assert sources
    code = {source.name: re.sub(r"//.*", "", source.read_text()) for source in sources}
    assert [name for name, text in code.items() if re.search(rf"\b({names})\b", text, re.IGNORECASE)] == []
