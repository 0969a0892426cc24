"""Where the manual is, and which of its pages helps with a setting."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import yaml

from slurmwright._base import automation

FOLDER = automation.HOME / "docs"
EXAMPLES = automation.HOME / "examples"


class Topic(NamedTuple):
    title: str
    page: str
    # Those that declare its variables.
    roles: tuple[str, ...]
    # How the other subjects of its refusals begin.
    subjects: tuple[str, ...] = ()


TOPICS = (
    Topic(
        "Slurm's files",
        "inventory.md",
        ("slurm_config", "inventory_check", "hardware", "site_files"),
        ("inventory", "slurm_controller", "slurm_compute", "slurm_login", "slurm.conf"),
    ),
    Topic(
        "Hosts and runs",
        "how-a-run-works.md",
        ("preflight", "host_names", "time_sync", "munge_key", "verify"),
        ("identity", "munge key", "--limit"),
    ),
    Topic("Changes", "how-a-change-works.md", ("change",), ("jobs",)),
    Topic("Hand-built clusters", "import.md", ("take_over",)),
    Topic("Users", "inventory.md#users", ("identity",)),
    Topic("Rosters and the directory", "people.md", ("people", "directory"), ("people",)),
    Topic("Packages and firewalls", "systems.md", ("packages", "firewall"), ("system",)),
    Topic("Building and upgrading Slurm", "upgrade.md", ("tarballs", "upgrade"), ("upgrade.yml", "Slurm")),
    Topic("Your own roles", "site-roles.md", ("site_roles",)),
    Topic("Storage", "storage.md", ("mounts",), ("storage",)),
    Topic("NVIDIA's driver", "nvidia-driver.md", ("nvidia_driver",)),
    Topic("GPUs", "gpus.md", ("mig", "auto_repair", "burn_in"), ("GPUs",)),
    Topic("Software", "software.md", ("software", "lmod", "downloads")),
    Topic("Accounting", "accounting.md", ("database", "associations", "reservations"), ("limits",)),
    Topic(
        "Login hosts and jobs", "login-and-jobs.md", ("login", "guide", "ssh_to_jobs", "job_folders", "mail")
    ),
    Topic("Containers", "how-to/containers.md", ("containers",)),
    Topic("Sick nodes", "node-states.md", ("health_check",), ("hardware",)),
    Topic("Playbooks", "playbooks.md", ("drain", "retire", "maintenance", "doctor"), ("nodes",)),
    Topic("Monitoring", "monitoring.md", ("monitoring",)),
    Topic("Backups", "backup.md", ("backup", "restore"), ("restore",)),
)


def _variables_of(role: str) -> list[str]:
    specs = yaml.safe_load((automation.ROLES / role / "meta/argument_specs.yml").read_text())
    return list(specs["argument_specs"]["main"]["options"])


def where_to_read(subjects: Iterable[str]) -> str:
    """For the subjects of a refusal's faults, such as slurm_qos.debug.MaxWall."""
    page_of = {
        name: topic.page.partition("#")[0]
        for topic in TOPICS
        for name in (*topic.subjects, *(name for role in topic.roles for name in _variables_of(role)))
    }
    names = (subject if subject in page_of else re.split(r"[. ]", subject)[0] for subject in subjects)
    pages = dict.fromkeys(page_of.get(name, "troubleshooting.md") for name in names)
    return f"Read more: {', '.join(str(FOLDER / page) for page in pages)}"
