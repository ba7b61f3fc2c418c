"""The kernel cache is invalidated by every file that is compiled in, and by no other."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import grimp

from plumefinder.physics import compiled
from plumefinder.physics.source_digest import find_import_closure

PACKAGE_SOURCES = {
    "__init__.py": "",
    "base.py": "FIRST_COLUMN = 0\n",
    "columns.py": "def get_column():\n    from . import base\n    return base.FIRST_COLUMN + 1\n\nPPM = get_column()\n",
    "unrelated.py": "",
    "kernels.py": (
        f"from {compiled.__name__} import kernel\nfrom example.columns import PPM\n"
        "@kernel\ndef read_ppm(row):\n    return row[PPM]\n"
    ),
}
PROGRAM = "from example.kernels import read_ppm as k; print(k((10, 20, 30)), k.stats.cache_hits.total())"


def test_edited_constant_recompiles_and_unrelated_edit_does_not(tmp_path):
    def run_kernel():
        process = subprocess.run([sys.executable, "-B", "-c", PROGRAM], cwd=tmp_path, capture_output=True, check=True)
        value, cache_hit_count = map(int, process.stdout.split())
        return value, cache_hit_count

    (package_directory := tmp_path / "example").mkdir()
    for name, source in PACKAGE_SOURCES.items():
        (package_directory / name).write_text(source)
    assert run_kernel() == (20, 0)
    (package_directory / "unrelated.py").write_text(f"import {compiled.__name__}\n")
    assert run_kernel() == (20, 1)
    (package_directory / "base.py").write_text("FIRST_COLUMN = 1\n")
    assert run_kernel() == (30, 0)


def test_closure_of_every_kernel_module_matches_import_graph():
    graph = grimp.build_graph("plumefinder", cache_dir=None)
    kernel_modules = graph.find_modules_that_directly_import(compiled.__name__)
    assert len(kernel_modules) > 10
    for name in kernel_modules:
        dependencies = {name, *graph.find_upstream_modules(name)}
        expected = {Path(find_spec(dependency).origin) for dependency in dependencies}
        closure = find_import_closure(name)
        assert expected <= closure
        assert {path.name for path in closure - expected} <= {"__init__.py"}
