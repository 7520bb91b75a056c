import pytest

from tests.support.app import open_site


@pytest.fixture
def site(tmp_path, monkeypatch):
    return open_site(tmp_path, monkeypatch)
