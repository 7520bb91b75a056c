"""Bars and economic series from the vendors' own client libraries, kept up to date in a folder."""
