"""From a result to what a person sees: terminal tables, a page and files."""
