"""Published studies as data. Each TOML file here is one, and is named after it."""
