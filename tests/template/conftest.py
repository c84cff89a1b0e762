import pytest


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty current folder, so that messages name files as briefly as a user would see them."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
