"""Turns files, folders and DataFrames into checked bars. `load.load_bars` is the way in."""
