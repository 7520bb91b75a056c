"""From forecasters and folds to a table of predictions, and from that table to scores."""
