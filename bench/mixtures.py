"""The Gaussian mixture beside scikit-learn's Bayesian one, on that library's data sets."""

import time
import warnings

import infogeo
import numpy as np
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import BayesianGaussianMixture


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    print("| Data | Adjusted Rand index | scikit-learn's | Our time over its |\n|---|---|---|---|")
    scores = []
    for name in ("iris", "wine", "breast_cancer", "digits"):
        rows, classes = getattr(datasets, f"load_{name}")(return_X_y=True)
        results = []
        for seed in range(5):
            for kind in (infogeo.GaussianMixture, BayesianGaussianMixture):
                start = time.perf_counter()
                found = kind(n_components=10, random_state=seed).fit(rows).predict(rows)
                results.append((time.perf_counter() - start, adjusted_rand_score(classes, found)))
        ours, theirs = np.mean(results[::2], axis=0), np.mean(results[1::2], axis=0)
        scores.append((ours[1], theirs[1]))
        print(f"| `{name}` | {ours[1]:.2f} | {theirs[1]:.2f} | {ours[0] / theirs[0]:.2f} |")
    print("| Mean | {:.2f} | {:.2f} | |".format(*np.mean(scores, axis=0)))


if __name__ == "__main__":
    main()
