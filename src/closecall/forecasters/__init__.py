"""From a dataset to a fitted forecaster."""
