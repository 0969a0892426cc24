"""Where the playbooks are that a site folder runs."""

from pathlib import Path

from slurmwright._base import automation

# Each of a site's playbooks states it, so that an older release can say that it is too old.
FORMAT = 1


def playbooks() -> dict[str, Path]:
    paths = [automation.HOME / "site.yml", *sorted(automation.HOME.glob("playbooks/[!_]*.yml"))]
    return {path.stem: path for path in paths}
