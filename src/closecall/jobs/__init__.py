"""From a frozen spec to a result of plain data."""
