"""From a space and an objective to trials, on Optuna."""
