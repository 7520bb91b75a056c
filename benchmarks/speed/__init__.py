"""The speed benchmark. `python -m benchmarks.speed --help` lists its parts."""
