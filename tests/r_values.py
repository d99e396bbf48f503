"""Public data sets, and what R gives on them. `from_r/record.R` has the calls and the credits."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

FOLDER = Path(__file__).parent / "from_r"
R = {name: np.array(values) for name, values in json.loads((FOLDER / "values.json").read_text()).items()}


def table(name, *responses):
    """The inputs, and then each of the named columns."""
    frame = pd.read_csv(FOLDER / f"{name}.csv")
    return frame.drop(columns=list(responses)).to_numpy(float), *(frame[x].to_numpy() for x in responses)
