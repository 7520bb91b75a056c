"""Small models from Hugging Face. Their tests are skipped without the extra, or without a connection."""

from functools import cache

import pytest


@cache
def _is_reachable(name):
    import huggingface_hub

    try:
        huggingface_hub.hf_hub_download(name, "model.safetensors")
    except Exception:
        return False
    return True


def need_model(name, library):
    pytest.importorskip(library)
    if not _is_reachable(name):
        pytest.skip(f"{name} cannot be downloaded")
    return name


def need_chronos():
    return {"weights": need_model("amazon/chronos-bolt-tiny", "chronos"), "window": 64}
