"""The losses that a name stands for."""

from simstudy.losses import (
    ABSOLUTE,
    BRIER,
    LOG,
    SQUARED,
    ZERO_ONE,
    Loss,
    Metric,
    OfLogOdds,
    ShareOfPairs,
    metrics,
)
from simstudy.losses.concordance import Concordance
from simstudy.losses.survival import IntegratedBrier

CONCORDANCE = Concordance()
BUILT_IN: dict[str, Loss] = {
    loss.name: loss
    for loss in (
        *(SQUARED, ABSOLUTE, ZERO_ONE, LOG, BRIER),
        ShareOfPairs(metrics.auc, "score", "higher"),
        OfLogOdds(metrics.calibration_slope, "probability", 1),
        OfLogOdds(metrics.calibration_intercept, "probability", 0),
        Metric(metrics.r2, "mean", "higher"),
        CONCORDANCE,
        IntegratedBrier(),
    )
}
