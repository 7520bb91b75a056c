"""Following a folder that another program keeps up to date: Tongdaxin's own, or any folder of exports."""

import re
from pathlib import Path

from closecall.core.errors import DataError
from closecall.data.readers.files import is_price_file, list_price_files
from closecall.markets.instruments import parse_instruments
from closecall.workspace import watchlist
from closecall.workspace.folder import Workspace, list_files
from closecall.workspace.uploads import clean_name, store_file

# In Tongdaxin's lists, the digit before each code.
_EXCHANGES = {"0": "SZ", "1": "SH", "2": "BJ"}


def _find_store(folder: Path) -> Path | None:
    """Return Tongdaxin's store of bars, from any folder on the way to it or inside it."""
    stores = (each if each.name.lower() == "vipdoc" else each / "vipdoc" for each in (folder, *folder.parents[:2]))
    is_export = (
        folder.name.lower() != "lday"
        and any(map(is_price_file, list_files(folder)))
        and not (folder / "vipdoc").is_dir()
    )
    return None if is_export else next((store for store in stores if store.is_dir()), None)


def _read_favourites(store: Path) -> list[str]:
    """Return the symbols of the user's 自选股."""
    lists = [path for path in list_files(store.parent / "T0002" / "blocknew") if path.name.lower() == "zxg.blk"]
    codes = re.findall(r"^([012])(\d{6})\s*$", lists[0].read_text("latin-1"), re.MULTILINE) if lists else []
    found = (parse_instruments(f"{code}.{_EXCHANGES[market]}")[0] for market, code in codes)
    return [each.symbol for each in found if each.kind not in (None, "index")]


def link_folder(space: Workspace, typed: str) -> None:
    """An empty text ends the link. The bars that came from it stay."""
    folder = Path(typed.strip().strip('"')).expanduser() if typed.strip() else None
    if folder and not folder.is_dir():
        raise DataError(f"{folder} is not a folder. Copy its address from the file manager.")
    if folder and (folder := folder.resolve()).is_relative_to(space.home.resolve()):
        raise DataError(f"{folder} is inside the workspace. Choose the folder that your trading software writes.")
    if folder and (store := _find_store(folder)):
        watchlist.add_lines(space, _read_favourites(store))
    elif folder:
        list_price_files(folder)
    with space.edit_preferences() as preferences:
        preferences.linked, preferences.taken, preferences.ignored = str(folder or ""), {}, []


def copy_linked(space: Workspace, symbols: list[str]) -> list[str]:
    """Put the files that have changed in the inbox. Return the symbols that the linked folder does not serve."""
    if not (preferences := space.read_preferences()).linked:
        return symbols
    if store := _find_store(folder := Path(preferences.linked)):
        parts = {symbol: symbol.lower().partition(".") for symbol in symbols}
        paths = {symbol: store / market / "lday" / f"{market}{code}.day" for symbol, (code, _, market) in parts.items()}
        files = [path for path in paths.values() if path.is_file()]
        symbols = [symbol for symbol in symbols if paths[symbol] not in files]
    else:
        files = [path for path in list_price_files(folder) if clean_name(path.name) not in preferences.ignored]
    marks = {}
    for path in files:
        marks[name := clean_name(path.name)] = (status := path.stat()).st_mtime_ns, status.st_size
        if preferences.taken.get(name) != marks[name]:
            with path.open("rb") as file:
                store_file(space, space.inbox / name, file, status.st_mtime)
    with space.edit_preferences() as preferences:
        preferences.taken = marks
    return symbols
