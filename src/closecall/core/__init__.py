"""Errors, files and parallel work: what every other package needs."""
