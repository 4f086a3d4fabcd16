"""Each fault at each call to BigQuery, with every gRPC status code. `make sweep` tries them all."""

import pytest

from support.bigquery.sweep import TRIALS, BigQuery, Run
from support.sweep import sweep


@pytest.mark.parametrize("trial", TRIALS, ids=lambda trial: trial.__name__)
def test_in_bigquery(request, firn, trial):
    broker = request.getfixturevalue("broker") if issubclass(trial, Run) else None
    sweep(trial, firn, BigQuery, broker, trial.faults)
