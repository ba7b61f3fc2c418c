"""A digest of a module's source and of its import closure, as the key of the kernel cache."""

import ast
import hashlib
import re
import sys
from collections.abc import Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

_OWN_PACKAGE = __name__.partition(".")[0]
_TOP_LEVEL_DEFINITION = re.compile(rb"^(?:@|def |class )", re.MULTILINE)


@cache
def compute_source_digest(module_name: str) -> str:
    """Return a hash that changes with every file from which the module can take code or constants."""
    sources = (path.read_bytes() for path in sorted(find_import_closure(module_name)))
    return hashlib.sha256(b"\0".join(sources)).hexdigest()[:12]


def find_import_closure(module_name: str) -> set[Path]:
    """Return the files of a loaded module and of its transitive imports, within its package and plumefinder."""
    packages = {module_name.partition(".")[0], _OWN_PACKAGE}
    pending, visited, paths = [module_name], set(), set()
    while pending:
        name = pending.pop()
        if name not in visited and name.partition(".")[0] in packages:
            visited.add(name)
            if path := _find_source_path(name):
                paths.add(path)
                pending += _read_imported_names(name, path)
    return paths


@cache
def _find_source_path(name: str) -> Path | None:
    """Return None if `name` is not a module. Unlike `find_spec`, this imports no parent package."""
    package_name, *parts = name.split(".")
    package = sys.modules[package_name]
    if not parts:
        return Path(package.__file__) if package.__file__ else None
    for directory in getattr(package, "__path__", ()):
        stem = Path(directory, *parts)
        for path in (stem / "__init__.py", stem.with_suffix(".py")):
            if path.is_file():
                return path
    return None


@cache
def _read_imported_names(module_name: str, path: Path) -> list[str]:
    package_name = module_name if path.stem == "__init__" else module_name.rpartition(".")[0]
    names = []
    for statement in _walk_statements(_parse_through_last_import(path.read_bytes())):
        if isinstance(statement, ast.Import):
            names += [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom):
            parent = resolve_name("." * statement.level + (statement.module or ""), package_name)
            names += [parent, *(f"{parent}.{alias.name}" for alias in statement.names)]
    return names


def _parse_through_last_import(source: bytes) -> ast.Module:
    """Parsing the definitions after the last import too would add about 0.1 s to every start."""
    definition = _TOP_LEVEL_DEFINITION.search(source, source.rfind(b"import") + 1)
    try:
        return ast.parse(source[: definition.start()] if definition else source)
    except SyntaxError:  # The match was inside a string.
        return ast.parse(source)


def _walk_statements(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            yield from _walk_statements(child)
