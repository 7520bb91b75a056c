"""What the commands share: options, configs, the plan of a run, and the base of every result."""
