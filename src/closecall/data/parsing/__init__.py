"""From a grid of cells to dates, numbers and symbols."""
