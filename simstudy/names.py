"""The names that results use for themselves, which no grid axis or returned value may take."""

#: The dimension of a table of cells, that of several estimands, and the coordinate that `where` sets.
SCENARIO, TERM, EXCLUDED = "scenario", "term", "excluded"
#: The variable of a study's control variates, and its dimension.
CONTROLS, CONTROL = "controls", "control"
#: What the performance measures read.
OUTPUTS = ("estimate", "se", "lower", "upper", "p_value")

#: What the engine notes beside each value.
NOTES = ("status", "message", "warning", "warning_count")
#: Before the notes of a method, of the truths and of the controls.
PREFIXES = ("", "truth_", "control_")
ALL_NOTES = frozenset(prefix + note for prefix in PREFIXES for note in NOTES)
#: Those that hold the codes of texts.
CODED_NOTES = tuple(prefix + note for prefix in PREFIXES for note in ("message", "warning"))
OF_THE_ENGINE = frozenset({*NOTES, "text", "text_code", "replicate"})
# xarray's `.sel` takes these as its own arguments, and would ignore axes of these names.
_OF_XARRAY = ("method", "tolerance", "drop", "indexers")
OF_ANY_JOB = OF_THE_ENGINE | {"procedure", "measure", "value", "mcse", "count", "quantity", *_OF_XARRAY}
_OF_MODELS = """model loss scenario better estimator complexity complexity_rank comparison estimand estimate
    se lower upper Err Err_mcse Err_T Err_T_mcse Err_in Err_in_mcse df sigma2 risk p_value split_error
    inner_error undefined_splits separated_fits true_model squared_bias variance noise_variance tuned
    tuned_complexity fold_error losses prediction support fold row feature chosen pick_estimate
    without_replacement floored_predictions floored_test_predictions ranks_only on_loss_scale
    floored_split_predictions model_df coefficients separated risk_mae risk_mse fitted_alpha"""
OF_A_STUDY = OF_ANY_JOB | ALL_NOTES | set(_OF_MODELS.split())
