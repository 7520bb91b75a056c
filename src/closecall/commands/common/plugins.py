"""Running a user's own Python file, which only `--plugin` does. A config or a saved model merely names it."""

import hashlib
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from closecall.core.errors import SettingError, blame_user_code
from closecall.core.files import escape_file_name
from closecall.evaluation.fit_cache import PLUGIN_MODULE

_digests: dict[str, str] = {}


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
    _digests[name := escape_file_name(path.name)] = digest
    return name


def hash_plugins(names: Sequence[str]) -> str:
    """Return a digest that changes whenever the code of these loaded plugins does."""
    return "".join(_digests[name] for name in names)
