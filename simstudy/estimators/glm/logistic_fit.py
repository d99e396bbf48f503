"""Logistic regression on one training set, and on reweightings of it."""

from functools import cached_property

import numpy as np

from simstudy.core.data import Array
from simstudy.core.fit import LogitFit
from simstudy.core.result import Incidents, Reason, Status
from simstudy.estimators.glm.classes import SEPARATED_FITS, SEPARATION_RIDGE, log_odds
from simstudy.estimators.glm.kernels.logit_basis import Basis, Fitted
from simstudy.estimators.glm.kernels.newton import CONVERGED, SEPARATED, UNSURE
from simstudy.kernels.orthogonal import centred, spectrum
from simstudy.kernels.rows import standardised_spectrum, training_variances
from simstudy.kernels.scaling import Scaling, training_factors

#: The most coefficients for which Hessians are factored: with a penalty, and without one or with that above.
FACTORED_RIDGE, FACTORED = 64, 200
#: With more rows and more inputs than this, a spectrum costs more than it saves a ridge fit.
HUGE = 400


class LogisticFit(LogitFit):
    """One fit for each penalty strength 1 / C in `strengths`."""

    def __init__(self, X: Array, y: Array, strengths: list[float]) -> None:
        self.inputs, self.y, self.strengths = X, y, strengths
        Z, self.center = centred(X, True)
        self.deviations, self._mean = Z[:, 1:], self.center
        self._huge = min(X.shape) > HUGE
        self._once = np.ones((1, len(y)), dtype=np.int64)
        self.level = np.full(len(strengths), log_odds(y.mean()))
        self.coef = np.zeros((len(strengths), X.shape[1]))
        self.support = np.ones(self.coef.shape, dtype=bool)
        self.separated = np.full(len(strengths), y.min() == y.max())
        self._solutions: dict[int, Fitted] = {}
        if not self.separated[0]:
            self._solve_ridges([model for model, strength in enumerate(strengths) if strength])
            if 0 in strengths:
                self._solve_unpenalised(strengths.index(0))
        reasons = dict.fromkeys(self._finish(), Reason("the logistic fit did not converge", Status.FAILED))
        self.incidents = Incidents(reasons, {SEPARATED_FITS: self.separated.astype(float)})

    @cached_property
    def standardised(self) -> Basis:
        return Basis.of(standardised_spectrum(self.deviations, self._mean))

    @cached_property
    def penalised(self) -> Basis:
        if self._huge:
            return Basis(self.deviations, np.ones(self.deviations.shape[1]))
        return Basis.of(spectrum(self.inputs, True)[0])

    def basis(self, model: int) -> Basis:
        return self.penalised if self.strengths[model] else self.standardised

    @cached_property
    def df(self) -> Array:  # type: ignore[override]
        """The rank with the intercept, or under a penalty the trace of the hat matrix."""
        df = np.ones(len(self.strengths))
        for model, strength in enumerate(self.strengths):
            if not strength:
                df[model] = self.standardised.width
            elif model in self._solutions:
                df[model] = self.penalised.effective_df(self._solutions[model].probability, strength)
        return df

    def reweighted(self, y: Array, counts: Array) -> tuple[Array, Array]:
        fits = [self._reweighted(model, y, counts) for model in range(len(self.strengths))]
        return np.array([fit[0] for fit in fits]), np.array([fit[1] for fit in fits])

    def means_of(self, scores: Array) -> Array:
        return scores

    def _reweighted(self, model: int, y: Array, counts: Array) -> tuple[Array, Array]:
        basis, strength = self.basis(model), self.strengths[model]
        warm = y.ndim == 1 and not self.separated[model]
        start = self._solutions[model].coef if warm else np.zeros(basis.width)
        direct = not strength or basis.width <= FACTORED_RIDGE
        _, probability, ending = basis.fit(y, counts, strength * basis.ridge, start, direct)
        if len(apart := np.flatnonzero(ending == SEPARATED)):
            counts = counts[apart % len(counts)]
            again = self._reweighted_separated(y if y.ndim == 1 else y[apart], counts)
            probability[apart] = again.probability
            ending[apart[again.ending != CONVERGED]] = UNSURE
        return probability, ending

    @cached_property
    def _unit_columns(self) -> Basis:
        length = np.linalg.norm(self.deviations, axis=0)
        varying = np.flatnonzero(np.any(self.standardised.back, axis=0))
        return Basis(self.deviations[:, varying] / length[varying], np.ones(len(varying)))

    def _reweighted_separated(self, y: Array, counts: Array) -> Fitted:
        """Each weighting has its own standardisation, which is diagonal only in the inputs themselves."""
        basis = self._unit_columns
        variances = training_variances(basis.Z, counts)
        # Any penalty keeps the coefficient of a constant column at zero. NaN leaves the fit unsure.
        penalty = np.where(variances == 0, 1.0, SEPARATION_RIDGE * variances)
        penalty[:, 0] = 0.0
        return basis.fit(y, counts, penalty, np.zeros(basis.width), True)

    def _solve(self, basis: Basis, strengths: Array, direct: bool) -> list[Fitted]:
        start = np.zeros(basis.width)
        start[0] = self.level[0] / basis.Z[0, 0]
        fits = basis.fit(self.y, self._once, np.outer(strengths, basis.ridge), start, direct, patient=True)
        return list(map(Fitted, *fits))

    def _solve_ridges(self, models: list[int]) -> None:
        if not models:
            return
        strengths = np.take(self.strengths, models)
        direct = self.penalised.width <= FACTORED_RIDGE
        fits = self._solve(self.penalised, strengths, direct)
        if not direct and any(fit.ending != CONVERGED for fit in fits):
            self._huge = False
            del self.penalised
            fits = self._solve(self.penalised, strengths, True)
        self._solutions.update(zip(models, fits, strict=True))

    def _solve_unpenalised(self, model: int) -> None:
        basis = self.standardised
        direct = basis.width <= FACTORED
        [fit] = self._solve(basis, np.zeros(1), direct)
        if fit.ending == SEPARATED or (fit.ending == UNSURE and basis.separates(self.y)):
            self.separated[model] = True
            [fit] = self._solve(basis, np.array([SEPARATION_RIDGE]), direct)
        self._solutions[model] = fit

    def _finish(self) -> list[int]:
        """Set the coefficients. Returns the models that are not at a stationary point."""
        failed = []
        for model, fit in self._solutions.items():
            basis = self.basis(model)
            self.level[model], self.coef[model] = basis.original(fit.coef)
            if fit.ending != CONVERGED:
                strength = SEPARATION_RIDGE if self.separated[model] else self.strengths[model]
                gradient = basis.columns @ (self.y - fit.probability) - strength * basis.ridge * fit.coef
                if not np.abs(gradient).max() < 1e-8:
                    self.level[model] = np.nan
                    failed.append(model)
        return failed


class StandardisedLogisticFit(LogisticFit):
    """With the penalty on the coefficients of the standardised inputs. A fit without one is the same."""

    @cached_property
    def _factor(self) -> Array:
        return Scaling.of(self.inputs).factor

    @cached_property
    def _scaled_columns(self) -> Basis:
        return Basis(self.deviations * self._factor, np.ones(len(self._factor)), self._factor)

    @cached_property
    def penalised(self) -> Basis:
        if self._huge:
            return self._scaled_columns
        found = spectrum(self.deviations * self._factor, True)[0]
        return Basis.of(found._replace(right=found.right * self._factor))

    def _reweighted(self, model: int, y: Array, counts: Array) -> tuple[Array, Array]:
        if not self.strengths[model] or (counts == 1).all():
            return super()._reweighted(model, y, counts)
        # Each weighting has its own penalty, which is diagonal only in the inputs themselves.
        basis, factors = self._scaled_columns, training_factors(self.inputs, counts)
        # Any penalty keeps the coefficient of a constant column at zero.
        variances = np.divide(self._factor, factors, out=np.ones(factors.shape), where=factors > 0) ** 2
        start = np.zeros(basis.width)
        if model in self._solutions:
            level, coef = self.penalised.original(self._solutions[model].coef)
            start[0] = level / basis.Z[0, 0]
            np.divide(coef, self._factor, out=start[1:], where=self._factor > 0)
        penalty = self.strengths[model] * np.pad(variances, [(0, 0), (1, 0)])
        _, probability, ending = basis.fit(y, counts, penalty, start, basis.width <= FACTORED_RIDGE)
        # Without an outlier that set its scale, a column is too nearly constant in this basis.
        ending[(variances < 1e-6).any(axis=1)] = UNSURE
        return probability, ending
