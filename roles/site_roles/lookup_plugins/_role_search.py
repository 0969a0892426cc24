"""Renders one of the role's templates. See slurmwright._ansible.templates."""

import site
from pathlib import Path

# A checkout works with ansible-core alone, without installing the package.
site.addsitedir(str(Path(__file__).resolve().parents[3] / "src"))

from slurmwright._ansible.role_search import SearchLookup


class LookupModule(SearchLookup):
    pass
