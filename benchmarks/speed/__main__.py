"""The speed figures that need no real prices. It needs Linux, and takes about 30 minutes on two cores.

python -m benchmarks.speed [PART...] --peers .venv-peers/bin/python [--seeds 3]
"""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks.speed.breakdown import breakdown
from benchmarks.speed.cores import cores
from benchmarks.speed.growth import growth
from benchmarks.speed.networks import networks
from benchmarks.speed.search import search
from benchmarks.speed.watchlist import watchlist

PARTS = {part.__name__: part for part in (networks, search, watchlist, cores, growth, breakdown)}


def main():
    listed = "\n".join(f"{name}: {part.__doc__}" for name, part in PARTS.items())
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", default=list(PARTS), help=listed)
    parser.add_argument("--peers", type=os.path.abspath, help="the Python of the peers' environment")
    parser.add_argument("--seeds", type=int, default=3, help="simulated series to take the median over")
    parser.add_argument("--stocks", type=Path, help="for watchlist, a folder of real CSV files with a `date` column")
    args = parser.parse_args()
    if not PARTS.keys() >= set(args.parts):
        parser.error(f"the parts are {', '.join(PARTS)}")
    if not args.peers and {"networks", "search"} & set(args.parts):
        parser.error("networks and search need --peers")
    for name in args.parts:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[name](args, Path(folder))


if __name__ == "__main__":
    main()
