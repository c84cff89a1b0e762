from scripts import type_reference
from setpoint.resources.catalog import Catalog


def test_the_page_is_current():
    assert type_reference.PAGE.read_text() == type_reference.page(), "Run python -m scripts.type_reference"


def test_the_evidence_is_of_types_that_exist():
    catalog, evidence = Catalog(), type_reference.EVIDENCE
    assert {*evidence["real"], *evidence["no_service"], *evidence["notes"]} <= set(catalog.names())
    assert not any(catalog.get(name).service for name in evidence["no_service"])
