"""From checked bars to one unscaled matrix of inputs."""
