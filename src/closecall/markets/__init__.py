"""Symbols, exchanges, calendars and dated trading rules."""
