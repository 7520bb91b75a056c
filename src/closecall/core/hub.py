"""Loading a Hugging Face model by its name or folder. Only safetensors are read, and none of its own code is run."""

from collections.abc import Iterator
from contextlib import contextmanager

from closecall.core.errors import SettingError
from closecall.core.extras import import_extra


@contextmanager
def loading_from_hub(name: str, extra: str) -> Iterator[dict[str, bool]]:
    """Yield the options for `from_pretrained`."""
    logging = import_extra("transformers", extra).utils.logging
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield {"use_safetensors": True, "trust_remote_code": False}
    except (OSError, ValueError, KeyError, AttributeError) as error:
        detail = (str(error).splitlines() or [type(error).__name__])[0][:200].rstrip(".")
        raise SettingError(
            f"Cannot load the model {name} ({detail}). "
            "Check its name and the connection, or give a folder that holds it."
        ) from error
