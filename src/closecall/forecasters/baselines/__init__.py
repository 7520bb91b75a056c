"""Models that are not networks, one a file. The file is named after the model."""
