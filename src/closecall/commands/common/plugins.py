"""Running a user's own Python file, which only `--plugin` does. A config or a saved model merely names it."""

import ast
import hashlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType

from closecall.core.errors import SettingError, blame_user_code
from closecall.core.files import escape_file_name
from closecall.evaluation.fit_cache import PLUGIN_MODULE

_sources: dict[str, bytes] = {}
_modules: dict[str, tuple[ModuleSpec, bytes]] = {}


def load_plugin(path: Path) -> str:
    """Run the file, so that it registers its networks and features. Returns its name."""
    try:
        source = path.read_bytes()
    except OSError as error:
        raise SettingError(f"Cannot read the plugin {path}: {error.strerror}. Check the path.") from error
    digest = hashlib.sha256(source).hexdigest()
    module = ModuleType(PLUGIN_MODULE + digest[:16])
    module.__file__ = str(path)
    # Dataclasses and pydantic look a class's module up by name.
    sys.modules[module.__name__] = module
    with blame_user_code(f"The plugin {path}", str(path)):
        exec(compile(source, str(path), "exec"), vars(module))
    _sources[name := escape_file_name(path.name)] = source
    # Its modules are read now, while their files are what was imported.
    hash_plugins([name])
    return name


def hash_plugins(names: Sequence[str]) -> str:
    """Return a digest that changes with the code of these plugins, and of the user's modules that they import."""
    digest, seen = hashlib.sha256(), set[str]()
    waiting = [(_sources[name], "") for name in names]
    while waiting:
        source, package = waiting.pop()
        digest.update(source)
        for name in sorted(_list_imports(source, package) - seen):
            seen.add(name)
            if (spec := getattr(sys.modules.get(name), "__spec__", None)) and _is_users(spec):
                waiting.append((_read_module(spec), spec.parent))
    return digest.hexdigest()


def _list_imports(source: bytes, package: str) -> set[str]:
    """Name every module that the source may import, with the packages on the way to it."""
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names |= {f"{module}.{alias.name}" for alias in node.names}
    return {name.rsplit(".", depth)[0] for name in names for depth in range(name.count(".") + 1)}


def _is_users(spec: ModuleSpec) -> bool:
    """Tell a file that the user may edit from an installed library's."""
    if spec.name.partition(".")[0] in ("closecall", *sys.stdlib_module_names) or not str(spec.origin).endswith(".py"):
        return False
    return not {"site-packages", "dist-packages"} & set(Path(str(spec.origin)).parts)


def _read_module(spec: ModuleSpec) -> bytes:
    """In a notebook, an edit takes effect only when the module is imported anew, which gives it a new spec."""
    if spec.name not in _modules or _modules[spec.name][0] is not spec:
        _modules[spec.name] = spec, Path(str(spec.origin)).read_bytes()
    return _modules[spec.name][1]
