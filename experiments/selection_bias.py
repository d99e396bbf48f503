"""An error that chose a model is optimistic for that model. Rows that took no part in the choice measure it
honestly, and so does cross-validation that repeats the whole choice in every fold."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from simstudy.core.problem import Problem, Values
from simstudy.errors import NotApplicable
from simstudy.estimators import Screened
from simstudy.methods import KFold

# Workers import this module, so the reporting libraries load only where they are used.
if TYPE_CHECKING:
    import xarray as xr

    from simstudy.report import Page

# The lowest CV error, the least biased of the errors that made a choice, is about 0.04 too low.
TOLERANCE = 0.03
# A quarter of the optimism of the lowest CV error, which the folds' smaller training sets partly offset.
CV_TOLERANCE = 0.01
SMALLEST_TRUE = 5


@dataclass
class ScreenFirst:
    """The wrong way to validate a `Screened` estimator: choose the inputs on all rows, then run K-fold CV."""

    k: int = 5

    def estimate(self, problem: Problem, rng: np.random.Generator) -> Values:
        screened = problem.estimator
        if not isinstance(screened, Screened):
            raise NotApplicable("this estimator screens no inputs")
        kept = problem.data.select(screened.kept(problem.data, np.arange(problem.n)))
        solver = screened.inner.solver(kept, problem.solver.context)
        return KFold(self.k).estimate(Problem(solver, problem.loss, problem.output, problem.reporting), rng)


def report(results: "xr.Dataset", page: "Page") -> None:
    page.title = "The optimism of a chosen model"
    with page.section("Training, validation and test rows"):
        tuning(results, page)
    with page.section("Screening inputs before cross-validation"):
        screening(results, page)


def tuning(results: "xr.Dataset", page: "Page") -> None:
    from simstudy.analysis import (
        concat,
        controlled,
        controls_note,
        equal,
        greater,
        increasing,
        less,
        mean,
        pick,
        selection,
    )
    from simstudy.report import panels, plot

    reused = pick(results, scenario="reused", estimator="candidate")
    validation = pick(reused, procedure="validation")
    tested = pick(results, scenario="tested", procedure="holdout", model=["three_way", "hybrid"])
    validated, by_cv = selection(validation, target="split_error"), selection(pick(reused, procedure="cv10"))
    test_bias = mean(tested.estimate - tested.split_error)
    inside = pick(results, scenario="tuned_inside", model="tuned", procedure="cv5")
    outer_cv = controlled(mean(inside.estimate), inside, optional=True)
    lowest_cv, its_truth = (
        controlled(mean(each), reused, optional=True) for each in (by_cv.estimate, by_cv.truth)
    )
    bias = {
        "Validation error": mean(validated.estimate - validated.truth),
        "Test error": test_bias.sel(model="three_way"),
        "Cp, then hold-out": test_bias.sel(model="hybrid"),
        "Lowest CV error": lowest_cv - its_truth,
        "Tuned inside CV": outer_cv - its_truth,
    }
    # Every model from the fifth input on is true, so each further candidate can only win by luck.
    rivals = {count: pick(validation, complexity=SMALLEST_TRUE + np.arange(count)) for count in (1, 2, 4, 16)}
    winners = {count: selection(each, target="split_error") for count, each in rivals.items()}
    luck = concat({count: mean(each.estimate - each.truth) for count, each in winners.items()}, "candidates")

    page.text(
        "The candidates are least squares on the first 0 to 20 inputs, of which five matter. Each estimate "
        "is compared with the true error of the model that it speaks of. The noise variance is 1."
    )
    page.claim(
        "The lowest validation error is optimistic for the model that attains it",
        less(bias["Validation error"]),
        note="Wong asks why it cannot stand for the generalisation error.",
    )
    page.claim(
        "The optimism of the lowest validation error grows with the number of candidates",
        increasing(-luck, "candidates"),
    )
    rival = "The lowest CV error, about 0.04 too low, fails this tolerance."
    page.claim(
        "With training, validation and test rows, the test error of the chosen model is unbiased",
        equal(bias["Test error"], tolerance=TOLERANCE),
        source="Aslett",
        note=rival,
    )
    page.claim(
        "The hold-out error of a model chosen by Cp on the training rows is unbiased",
        equal(bias["Cp, then hold-out"], tolerance=TOLERANCE),
        note=f"Aslett suggests this hybrid for small samples. {rival}",
    )
    page.claim(
        "Choosing by Cp gives a better model than setting validation rows aside does",
        less(mean(tested.split_error.diff("model"))),
        note="Both keep the same test rows. The model chosen by Cp is fitted to the validation rows too.",
    )
    page.claim(
        "A test error is conservative for the model that is chosen and fitted again on all rows",
        greater(mean(tested.split_error - tested.Err_T).sel(model="hybrid")),
        source="Aslett",
        note="The number is the expected test error of the model chosen by Cp, minus Err_T of the refit.",
    )
    page.claim(
        "The lowest CV error is optimistic for the model that attains it", less(bias["Lowest CV error"])
    )
    page.claim(
        "Repeating the choice inside every fold, with Tuned, removes the optimism of the lowest CV error",
        equal(bias["Tuned inside CV"], tolerance=CV_TOLERANCE),
        note="The target is the error of the model that 10-fold CV chooses on as many rows as an outer fit "
        "has.",
    )
    figure, (left, right) = panels(1, 2, sharey=True)
    biases = concat(bias, "Estimate")
    plot(biases, "Estimate", reference=0, xlabel="", ylabel="Estimate minus true error", ax=left)
    plot(luck, "candidates", reference=0, xlabel="True models compared on the validation rows", ax=right)
    page.figure(
        "tuning",
        figure,
        "The bias of five estimates of a chosen model's squared error (left), and that of the validation "
        f"error against the number of candidates (right). For the two CV errors: {controls_note(outer_cv)}",
    )
    page.table("tuning", {"Bias": biases}, "Estimate minus true error (MCSE).")


def screening(results: "xr.Dataset", page: "Page") -> None:
    import xarray as xr

    from simstudy.analysis import equal, less, mean, pick
    from simstudy.report import plot

    cells = {"model": ["signed", "absolute"], "procedure": ["screen_first", "screen_inside"]}
    screened = pick(results, scenario="screening", **cells)
    error = 100 * mean(screened.estimate)
    names = {
        "signed": "Signed correlation",
        "absolute": "Absolute correlation",
        "screen_first": "Screened before CV",
        "screen_inside": "Screened in every fold",
    }
    page.text(
        "Of 5,000 inputs of pure noise on 50 rows, the 100 most correlated with the class go to a "
        "nearest-neighbour rule. Its squared loss is the 0-1 loss, and its true error is 50%. The honest "
        "folds are stratified: with classes of exactly equal size, a plain fold's majority is its training "
        "set's minority, which adds a few points."
    )
    page.claim(
        "Screening noise inputs before CV reports about 3% for a true error of 50%",
        equal(error.sel(model="signed", procedure="screen_first"), 3, tolerance=1)
        & less(error.sel(procedure="screen_first"), 5),
        source="The Elements of Statistical Learning, section 7.10.2",
        note="Within one point, the last digit published, for the signed correlation; below 5% for both.",
    )
    page.claim(
        "Screening inside every fold reports the true 50%",
        equal(error.sel(procedure="screen_inside"), 50, tolerance=1),
        note="Folds that are not stratified would add a few points.",
    )
    page.figure(
        "screening",
        plot(
            error, "model", reference=50, xlabel="Inputs ranked by", ylabel="5-fold CV error, %", names=names
        ),
        "The mean cross-validated error rate. The dashed line is the truth.",
    )
    page.table(
        "screening",
        {
            "CV error, %": error,
            "Published": xr.DataArray([[3, np.nan], [np.nan, np.nan]], cells),
            "Independent simulation": xr.DataArray([[3.5, np.nan], [1.6, np.nan]], cells),
        },
        "The mean cross-validated error rate (MCSE), for a true 50%.",
        rows=["procedure", "model"],
        names=names | {"model": "Ranking"},
    )
