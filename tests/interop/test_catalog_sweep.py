"""Each fault at each call to a REST catalog. `make sweep` tries them all."""

import pytest

from support.media import FAULTS, RestCatalog
from support.sweep import SWEEP, TRIALS, sweep


@pytest.mark.parametrize("trial", TRIALS if SWEEP else ["create", "overwrite", "vacuum"])
def test_in_a_catalog(firn, kafka, catalog_server, trial):
    firn.format = "iceberg"
    faults = [*FAULTS.values()]
    sweep(TRIALS[trial], firn, lambda firn: RestCatalog(firn, catalog_server), kafka, faults)
