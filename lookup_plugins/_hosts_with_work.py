"""Names the hosts that have work in a play. See slurmwright._ansible.hosts_with_work."""

import site
from pathlib import Path

# A checkout works with ansible-core alone, without installing the package.
site.addsitedir(str(Path(__file__).resolve().parents[1] / "src"))

from slurmwright._ansible.hosts_with_work import HostsWithWorkLookup


class LookupModule(HostsWithWorkLookup):
    pass
