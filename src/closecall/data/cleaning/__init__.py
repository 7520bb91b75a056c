"""From an instrument's quotes to sound bars."""
