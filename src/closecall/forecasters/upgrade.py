"""The one place that knows older formats of a saved model. All other code sees only the current one."""

from typing import Any

FORMAT = 3


def upgrade(manifest: dict[str, Any]) -> dict[str, Any]:
    """Return the manifest in the current format, such that the model forecasts as it did when it was saved."""
    if manifest["format"] < 2:
        manifest = {"factor_settings": {}, "plugins": [], "list_record": []} | manifest
        for state in (stored["state"] for stored in manifest["forecasters"] if stored["name"] == "auto"):
            state["members"] = [{"is_slow": member["name"] == "lstm"} | member for member in state["members"]]
            # Its ranges forgot no miss, and all stocks had the same tails.
            state["ranges"] = {"memory": 10**9, "tails": {}} | state["ranges"]
    if manifest["format"] < 3:
        manifest = {"probe": [], "anchors": {}, "command": "forecast"} | manifest
        for stored in (stored for stored in manifest["forecasters"] if stored["name"] == "auto"):
            stored["settings"]["weights"] = "none"
            for member in (member for member in stored["state"]["members"] if member["name"] == "sparse"):
                member["settings"]["swings"] = False
    return manifest
