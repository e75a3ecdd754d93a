"""Rewrites tests/fixtures/surrogates.json with the answers of scikit-learn (1.9 or later) and SciPy."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import sklearn
from numpy.typing import NDArray
from scipy.stats import kendalltau
from sklearn.ensemble import AdaBoostRegressor, BaggingRegressor, RandomForestRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

VALUE_COUNTS = [4, 3, 6, 8, 8, 4]
SAMPLES = 30
QUERIES = 30
TIE_BREAKS = 2000
RANDOMISED = {  # with the number of seeds to average over
    "decision_tree": (DecisionTreeRegressor, 500),
    "extra_tree": (ExtraTreeRegressor, 500),
    "bagging": (BaggingRegressor, 100),
    "random_forest": (RandomForestRegressor, 25),
    "adaboost": (AdaBoostRegressor, 50),
}


def held_out(regressor: Any, x: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
    folds = PredefinedSplit(np.arange(len(y)) % 5)
    return np.asarray(cross_val_predict(regressor, x, y, cv=folds))


def error_over_seeds(name: str, x: NDArray[Any], y: NDArray[Any]) -> dict[str, float]:
    make, seeds = RANDOMISED[name]
    predictions = np.array([held_out(make(random_state=s), x, y) for s in range(seeds)])
    errors = np.mean((predictions - y) ** 2, axis=1)
    return {"seeds": seeds, "mean": errors.mean(), "deviation": errors.std(ddof=1)}


def make_case(seed: int, centre: float, spread: float, one_hot: bool) -> dict[str, Any]:
    random = np.random.default_rng(seed)
    codes = random.integers(0, VALUE_COUNTS, (SAMPLES + QUERIES, len(VALUE_COUNTS)))
    indicators = np.hstack([np.eye(n, dtype=int)[c] for n, c in zip(VALUE_COUNTS, codes.T)])
    worth = indicators[:SAMPLES] @ random.normal(size=sum(VALUE_COUNTS))
    noisy = centre + spread * (worth + random.normal(size=SAMPLES) / 2)
    # Sums of such scores are exact, so rounding never settles a tie between splits.
    y = np.round(noisy * 4096) / 4096
    x, queries = np.split(indicators if one_hot else codes, [SAMPLES])

    trees = (DecisionTreeRegressor(random_state=s).fit(x, y) for s in range(TIE_BREAKS))
    answers = np.array([tree.predict(queries) for tree in trees])
    # From its one default start the optimiser can stall far below the peak, as on negated_error.
    process = GaussianProcessRegressor(n_restarts_optimizer=20, random_state=0)
    process_held_out = held_out(process, x, y)
    return {
        "features": x.tolist(),
        "scores": y.tolist(),
        "queries": queries.tolist(),
        "tree_predictions": [np.unique(column).tolist() for column in answers.T],
        "process_predictions": process.fit(x, y).predict(queries).tolist(),
        "process_mse": np.mean((process_held_out - y) ** 2),
        "process_tau": kendalltau(y, process_held_out).statistic,
        "mse": {name: error_over_seeds(name, x, y) for name in RANDOMISED},
    }


def make_ranking(length: int, levels: int) -> dict[str, Any]:
    x, y = np.random.default_rng(length).integers(0, levels, (2, length))
    return {"x": x.tolist(), "y": y.tolist(), "tau": kendalltau(x, y).statistic}


def main() -> None:
    fixture = {
        "scikit-learn": sklearn.__version__,
        "cases": {
            "auc": make_case(0, centre=0.88, spread=0.01, one_hot=False),
            "negated_error": make_case(1, centre=-2.0, spread=0.2, one_hot=False),
            "one_hot": make_case(2, centre=0.0, spread=1.0, one_hot=True),
        },
        "rankings": [make_ranking(n, k) for n, k in [(2, 99), (7, 3), (20, 2), (30, 5), (31, 999)]],
    }
    path = Path(__file__).parents[1] / "fixtures" / "surrogates.json"
    path.write_text(json.dumps(fixture, separators=(",", ":"), allow_nan=False) + "\n")


if __name__ == "__main__":
    main()
