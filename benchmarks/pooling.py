"""One pooled `auto` against one `auto` for each stock, on the same test dates.

python -m benchmarks.pooling FILE...
"""

import argparse
import shutil
import tempfile

import pandas as pd

import closecall
from benchmarks.running import print_table

HORIZON = 5


def own_scores(result):
    return result.metrics.query("model == 'auto'").set_index(["horizon", "symbol"])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for path in args.files:
            shutil.copy(path, folder)
        result = closecall.compare(folder, horizon=HORIZON, jobs=args.jobs)
    start, pooled = result.predictions["target_date"].min(), own_scores(result)
    alone = pd.concat(
        own_scores(closecall.compare(path, horizon=HORIZON, test_start=start, jobs=args.jobs)) for path in args.files
    ).loc[pooled.index]
    rows = []
    for horizon, verdict in result.list_metrics.query("model == 'auto'")[["horizon", "verdict"]].to_numpy():
        both = pooled.loc[horizon], alone.loc[horizon]
        ratios = both[0]["pinball"] / both[1]["pinball"]
        rows.append(
            [
                horizon,
                *(f"{each['skill'].mean():+.2%}" for each in both),
                f"{ratios.mean():.4f} ({(ratios < 1).sum()} of {len(ratios)} lower)",
                *(f"{each['coverage80'].mean():.1%} ± {100 * each['coverage80'].std():.1f}" for each in both),
                verdict,
            ]
        )
    headers = ["Skill, pooled", "Alone", "Pinball, pooled over alone", "80% held, pooled", "Alone", "List's verdict"]
    print_table([f"Days ahead, from {start:%Y-%m-%d}", *headers], rows)


if __name__ == "__main__":
    main()
