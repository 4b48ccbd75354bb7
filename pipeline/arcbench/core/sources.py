"""Find a user's modules and hash them, without running any."""

import ast
import hashlib
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path

from arcbench.core.errors import ArcbenchError


class NoSuchModule(ArcbenchError):
    def __init__(self, module: str) -> None:
        super().__init__(f"there is no module {module}: put {module}.py beside params.yaml, or install it.")
        self.module = module


def source_files(functions: Iterable[str], root: Path) -> dict[str, Path]:
    """The modules of these functions, and all that they import from the project or from their own packages.

    An installed package's other files, such as its prompts, come too.
    """
    waiting = [function.partition(":")[0] for function in functions]
    packages = {module.partition(".")[0] for module in waiting} - {"arcbench"}
    PathFinder.invalidate_caches()
    for module in waiting:
        if locate(module, root, packages) is None:
            raise NoSuchModule(module)
    found: dict[str, Path] = {}
    seen = {""}
    while waiting:
        if (module := waiting.pop()) not in seen and (spec := locate(module, root, packages)):
            waiting.append(module.rpartition(".")[0])
            if spec.origin and spec.has_location:
                found[module] = Path(spec.origin)
                waiting += imports_of(found[module], spec.parent or "")
        seen.add(module)
    for folder in package_folders(found, root):
        data = (path for path in files_under(folder) if path.suffix != ".py")
        found |= {path.relative_to(folder.parent).as_posix(): path for path in data}
    return dict(sorted(found.items()))


def package_folders(modules: Mapping[str, Path], root: Path) -> list[Path]:
    """Of the installed packages among these."""
    tops = (path for name, path in modules.items() if name.isidentifier() and path.name == "__init__.py")
    return [path.parent for path in tops if path.parent.parent != root]


def files_under(folder: Path) -> list[Path]:
    """Without what tools and editors leave behind."""
    found = (path for path in folder.rglob("*[!~]") if path.is_file())
    return sorted(path for path in found if not any(map(is_litter, path.relative_to(folder).parts)))


def is_litter(name: str) -> bool:
    return name.startswith(".") or name == "__pycache__"


def locate(module: str, root: Path, packages: set[str]) -> ModuleSpec | None:
    """In the project or, if it is of one of these packages, wherever that is installed."""
    top, *below = module.split(".")
    spec = PathFinder.find_spec(top, [str(root)])
    if (spec is None or spec.origin is None) and top in packages:  # a bare folder yields to an installed package
        spec = installed(top, root) or spec
    for name in below:
        folders = spec and spec.submodule_search_locations
        spec = PathFinder.find_spec(name, list(folders)) if folders else None
    if spec is None:
        return None
    whole = ModuleSpec(module, None, origin=spec.origin, is_package=spec.submodule_search_locations is not None)
    whole.has_location = spec.has_location
    return whole


def installed(top: str, root: Path) -> ModuleSpec | None:
    """`find_spec` imports only the parents of a name, and this one has none."""
    with suppress(ValueError):
        return PathFinder.find_spec(top, [path for path in sys.path if path != str(root)]) or find_spec(top)
    return None


def imports_of(path: Path, package: str) -> Iterator[str]:
    with suppress(SyntaxError, ValueError, RecursionError):  # importing it shows that, with its traceback
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.level <= package.count(".") + bool(package):
                base = resolve_name("." * node.level + (node.module or ""), package)
                yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


def content_hash(path: Path) -> str:
    """Line ends are left out, since git changes them from one machine to another."""
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:16]
