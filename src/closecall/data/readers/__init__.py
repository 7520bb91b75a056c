"""From the bytes of a file, or a DataFrame, to a grid of cells."""
