from pathlib import Path

import ansible.module_utils
import pytest
from hypothesis import Phase, settings

from clusterkit import Cluster
from hostkit import pretend_host

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=200)
settings.load_profile("seeded")
# For `make mutants`, which needs no smallest example of a failure.
settings.register_profile("mutants", settings.default, phases=[Phase.explicit, Phase.generate])

# Ansible does the same when it packs a module.
ansible.module_utils.__path__.append(str(Path(__file__).parents[1] / "module_utils"))


@pytest.fixture
def host():
    """See hostkit.py."""
    with pretend_host() as pretended:
        yield pretended


@pytest.fixture
def cluster(host, monkeypatch):
    """See clusterkit.py."""
    pretended = Cluster(host)
    monkeypatch.setattr("ansible.module_utils._slurmwright.registration.closed_ports", pretended.knock)
    return pretended
