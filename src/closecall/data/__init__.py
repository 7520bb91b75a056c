"""Turns files, folders and DataFrames into checked bars. `load.load_panel` is the way in."""
