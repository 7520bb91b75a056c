"""Outside factors, each value with the moment when it became known."""
