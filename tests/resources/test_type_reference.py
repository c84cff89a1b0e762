from scripts import type_reference
from setpoint.resources.catalog import Catalog


def test_the_pages_are_current():
    written = {path: path.read_text() for path in (type_reference.INDEX, *type_reference.FOLDER.iterdir())}
    assert written == type_reference.pages(), "Run python -m scripts.type_reference"


def test_the_evidence_is_of_types_that_exist():
    catalog, evidence = Catalog(), type_reference.EVIDENCE
    assert {*evidence["real"], *evidence["no_service"], *evidence["notes"]} <= set(catalog.names())
    assert not any(catalog.get(name).service for name in evidence["no_service"])
