import numpy as np
import pytest
from class_designs import design, plain
from refitting import data_of, fast, refitted, split_kinds
from sklearn.dummy import DummyClassifier

from simstudy.core.estimator import Context
from simstudy.estimators.glm.majority import Majority


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kind", ["plain", "rare"])
def test_shares_and_labels_equal_counting(kind, classes):
    rng = np.random.default_rng(0)
    X, y = design(kind, rng, classes)

    def shares(X, y, X_new):
        share = np.tile([np.mean(y == label) for label in range(classes)], (1, len(X_new), 1))
        return share[..., 1] if classes == 2 else share

    def labels(X, y, X_new):
        return DummyClassifier().fit(X, y).predict(X_new)

    for pairs in split_kinds(rng, len(y)).values():
        expected = refitted(shares, X, y, pairs)
        np.testing.assert_allclose(fast(Majority(), X, y, pairs, "probability"), expected, atol=1e-15)
        np.testing.assert_allclose(refitted(plain(Majority(), classes), X, y, pairs), expected, atol=1e-15)
        np.testing.assert_array_equal(fast(Majority(), X, y, pairs, "label"), refitted(labels, X, y, pairs))


@pytest.mark.parametrize("y", [list("baab"), list("cbabac")])
def test_a_tie_goes_to_the_lowest_class(y):
    assert Majority().fit(np.zeros(len(y)), y).predict([0.0])[0] == "a"


def test_refits_to_new_responses():
    solver = Majority().solver(data_of(np.zeros(4), [0, 1, 1, 1]), Context())
    assert solver.means_for(np.array([[0.0, 0, 0, 1], [1, 1, 1, 1]])).values.tolist() == [
        [[0.25] * 4, [1.0] * 4]
    ]
