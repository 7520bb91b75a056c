"""The report's charts and tables, in forms that a thesis takes."""
