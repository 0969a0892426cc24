from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def roles_path(monkeypatch):
    monkeypatch.setenv("ANSIBLE_ROLES_PATH", str(Path(__file__).parents[1] / "roles"))
