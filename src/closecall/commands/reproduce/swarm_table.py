"""A study's check of its optimiser on test functions, and the same check with the optimum moved off the origin."""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from closecall.commands.common.study import FunctionTests
from closecall.search.functions import FUNCTIONS, minimize
from closecall.search.swarms import DMPSO, PSO, LiteralDMPSO, Swarm

_SEARCHES: dict[str, type[Swarm] | None] = {"dmpso --literal": LiteralDMPSO, "pso": PSO, "dmpso": DMPSO, "random": None}


def score_swarms(tests: FunctionTests, seed: int) -> pd.DataFrame:
    run, rows = partial(minimize, dimensions=tests.dimensions, evaluations=tests.evaluations), []
    for shifted, function, search in product((False, True), FUNCTIONS, _SEARCHES):
        found = [
            run(_SEARCHES[search], *FUNCTIONS[function], seed + each, shifted=shifted) for each in range(tests.runs)
        ]
        rows.append((function, search, "shifted" if shifted else "origin", min(found), np.mean(found), np.var(found)))
    return pd.DataFrame(rows, columns=["function", "search", "optimum", "best", "mean", "variance"])
