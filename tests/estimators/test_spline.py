from decimal import Decimal, localcontext

import numpy as np
import pytest
from refitting import data_of, fast, refitted, split_kinds
from scipy.interpolate import make_smoothing_spline
from sklearn.datasets import load_diabetes

from simstudy.core.estimator import Context
from simstudy.core.splits import SplitBatch
from simstudy.errors import NotApplicable
from simstudy.estimators.smoothers.spline import SmoothingSpline

ALPHAS = [1e-5, 1e-2, 3.0]


def by_scipy(X, y, X_new):
    knots, knot, counts = np.unique(X[:, 0], return_inverse=True, return_counts=True)
    inside = np.clip(X_new[:, 0], knots[0], knots[-1])
    curves = [make_smoothing_spline(knots, np.bincount(knot, y) / counts, counts, alpha) for alpha in ALPHAS]
    return [curve(inside) + curve(inside, 1) * (X_new[:, 0] - inside) for curve in curves]


def in_decimals(x, y, new, alpha):
    """The spline as a line plus a sum of c_i |x - x_i|^3 / 12, by dense elimination in 120 digits."""
    with localcontext(prec=120):
        x, y, new = (np.vectorize(Decimal)(each) for each in (x, y, new))
        n = len(x)
        rows, rows_new = (np.column_stack([abs(t[:, None] - x) ** 3 / 12, t * 0 + 1, t]) for t in (x, new))
        system = np.full((n + 2, n + 3), Decimal(0))
        system[:n, :-1], system[:n, -1], system[n:, :n] = rows, y, rows[:, n:].T
        system[range(n), range(n)] += Decimal(alpha)
        for i in range(n + 2):
            system[i] /= system[i, i]
            others = np.arange(n + 2) != i
            system[others] -= np.outer(system[others, i], system[i])
        return (rows_new @ system[:, -1]).astype(float)


@pytest.mark.parametrize("ties", [False, True])
def test_fast_paths_equal_refitting(ties):
    rng = np.random.default_rng(0)
    X = rng.choice(60, (40, 1), replace=ties) / 30
    y = np.sin(4 * X[:, 0]) + rng.standard_normal(40)
    kinds = split_kinds(rng, 40)
    kinds["mixed"] = kinds["loo"][:3] + kinds["halves"] + kinds["loo"][:2]
    for name, pairs in kinds.items():
        expected = refitted(by_scipy, X, y, pairs)
        np.testing.assert_allclose(
            fast(SmoothingSpline(ALPHAS), X, y, pairs), expected, atol=1e-8, err_msg=name
        )


@pytest.mark.parametrize("alpha", [1e-14, 1e-4, 1e12])
@pytest.mark.parametrize(("gap", "offset"), [(1e-15, 0), (1e-8, 0), (1e-6, 1e9)])
def test_nearly_tied_inputs_and_extreme_penalties_are_accurate(alpha, gap, offset):
    rng = np.random.default_rng(1)
    x = offset + np.repeat(rng.uniform(size=6), 3) + gap * rng.integers(4, size=18)
    y, new = rng.standard_normal(18), np.r_[x, offset + np.linspace(-1, 2, 13)]
    model = SmoothingSpline(alpha).fit(x, y)
    np.testing.assert_allclose(model.predict(new), in_decimals(x, y, new, alpha), 1e-8, 1e-9)
    pairs = split_kinds(rng, 18)["loo"][:6]
    expected = refitted(lambda *data: in_decimals(*data, alpha), x, y, pairs)
    np.testing.assert_allclose(fast(model, x, y, pairs), expected, 1e-8, 1e-9)


def test_it_matches_r():
    # smooth.spline(bmi, y, all.knots=TRUE, lambda=alpha/diff(range(bmi))^3). R's penalty matrix has
    # 0.333 for 1/3, which limits the agreement.
    X, y = load_diabetes(return_X_y=True, scaled=False)
    model = SmoothingSpline([5, 500]).fit(X[:, 2], y)
    expected = [
        [93.28639073, 107.26694201, 186.41046932, 288.51798649, 258.41438156],
        [54.49155302, 108.26955145, 190.32285192, 302.20812480, 339.32927251],
    ]
    np.testing.assert_allclose(model.predict([15, 22.25, 30, 41, 45]).T, expected, rtol=1e-3)
    np.testing.assert_allclose(model.df, [11.75300113, 4.28228802], rtol=1e-3)


def test_smoother_matrix_and_its_trace():
    X = np.random.default_rng(2).integers(20, size=(25, 1)) / 10
    model = SmoothingSpline(ALPHAS).fit(X, X[:, 0])
    expected = np.array([by_scipy(X, y, X) for y in np.eye(25)]).transpose(2, 0, 1)
    np.testing.assert_allclose(model.smoother_matrix(X), expected, atol=1e-9)
    np.testing.assert_allclose(model.df, np.trace(expected))


def test_one_knot_gives_the_mean_and_two_a_line():
    model = SmoothingSpline().fit([2, 2, 2], [1, 2, 6.5])
    assert [*model.predict([-5, 2, 9]), model.df] == pytest.approx([19 / 6] * 3 + [1])
    x, y = np.array([1.0, 1.0, 3.0]), np.array([0.5, 1.5, 5.0])
    assert [*model.fit(x, y).predict([0, 2, 4]), model.df] == pytest.approx([-1, 3, 7, 2])
    pairs = [([1, 2], [0]), ([0, 2], [1]), ([0, 1], [2])]
    assert fast(model, x, y, pairs)[0] == pytest.approx([1.5, 0.5, 1.0])


def test_a_large_sample_obeys_the_leave_one_out_identity():
    rng = np.random.default_rng(3)
    x, y, n = rng.uniform(size=200_000), rng.standard_normal(200_000), 200_000
    solver = SmoothingSpline(1e-3).solver(data_of(x, y), Context())
    held_out = solver.predict(SplitBatch(n, np.arange(n), np.arange(n + 1)), "mean").values[0]
    leverages = 1 - (y - solver.full.predict(x[:, None])[0]) / (y - held_out)
    assert leverages.sum() == pytest.approx(solver.full.df[0])


def test_what_it_refuses():
    with pytest.raises(NotApplicable, match="one input, not 2"):
        SmoothingSpline().fit(np.eye(2), [0.5, 1])
    solver = SmoothingSpline().solver(data_of([0, 1, 2], [0.5, 1, 3]), Context())
    with pytest.raises(NotApplicable, match="no rows to train on"):
        solver.predict(SplitBatch.holding_out(3, [np.arange(3)]), "mean")
