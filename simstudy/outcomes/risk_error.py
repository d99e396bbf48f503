"""How far the fitted means are from the true ones."""

import numpy as np

from simstudy.core.outcome import Outcome
from simstudy.core.problem import Problem, Values
from simstudy.errors import NotApplicable
from simstudy.losses import SQUARED


class RiskError(Outcome):
    """`risk_mae` and `risk_mse` over the test sample. For two classes the means are the risks."""

    def measure(self, problem: Problem) -> Values:
        assert problem.truth is not None
        sample, law = problem.truth.test
        if law is None:
            raise NotApplicable("the true risks need a DGP that gives its conditional law")

        def errors(side: Problem) -> np.ndarray:
            output = side.data.response.output_for(SQUARED, side.estimator)
            distance = np.abs(side.fit.output(sample, output) - law.mean)
            return np.column_stack([distance.mean(axis=1), np.square(distance).mean(axis=1)])

        return dict(zip(("risk_mae", "risk_mse"), problem.each(errors).T, strict=True))
