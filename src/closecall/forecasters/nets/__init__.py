"""Networks, one a file. The file is named after the model."""
