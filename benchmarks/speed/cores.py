from benchmarks.running import CLOSECALL, measure, print_table
from benchmarks.speed.inputs import write_stock

WORK = (
    ("compare", "--models", "lstm", "--folds", 20),
    ("compare", "--models", "lstm", "--seeds", 20),
    ("compare", "--models", "auto", "--folds", 10),
    ("tune", "--model", "lstm", "--search", "dmpso", "--trials", 20),
    ("tune", "--model", "lstm", "--search", "random", "--trials", 60),
)


def cores(args, folder):
    """two cores against one, on folds, seeds and trials"""
    write_stock(bars := folder / "bars.csv")
    rows = []
    for index, work in enumerate(WORK):
        one, two = (
            measure(*CLOSECALL, *work, bars, "--out", folder / f"{index}-{count}", cores=count).seconds
            for count in (1, 2)
        )
        rows.append([f"`{' '.join(map(str, work))}`", f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}×"])
    print_table(["Work", "One core, seconds", "Two", "Ratio"], rows)
