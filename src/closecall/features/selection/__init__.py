"""The feature committee, which chooses a model's inputs."""
