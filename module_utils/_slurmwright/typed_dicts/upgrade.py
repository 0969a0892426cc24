"""An upgrade of Slurm: the packages that a host fetches, and their swap."""

from __future__ import annotations

from typing import TypedDict

from .files import ManagedFile


class PackagesToFetch(TypedDict):
    # Slurm's own, which are held, and what they need.
    held: list[str]
    others: list[str]
    # Of Slurm's. With none, the newest that the host's sources and pins allow. For dnf, the release.
    version: str | None
    # Those that dnf turns on for this.
    further_repositories: list[str]
    # Whether SchedMD's packages take the place of Debian's.
    replaces_debians: bool
    # Paths of .deb files that are built for one Slurm release, and so go in with it.
    plugins: list[str]


class FetchedPackages(TypedDict):
    # Slurm's, once they are installed.
    version: str
    # By name. Empty if the host is up to date.
    installs: dict[str, str]
    removes: list[str]
    # Slurm's plugins, as the probe would list them.
    plugins: list[str]
    # The jobs whose steps still run a Slurm that was replaced.
    old_steps: list[str]
    # On a controller, the Slurm version of each node that has registered.
    node_versions: dict[str, str]
    # Each with its cause and its fix.
    faults: list[list[str]]


class DaemonToSwap(TypedDict):
    name: str
    port: int
    log_file: str | None


class ControllerSwap(TypedDict):
    state_folder: str
    # For a trial slurmctld.
    trial_files: dict[str, str]
    slurmdbd: DaemonToSwap | None
    ports: list[int]
    timeout: int
    test_jobs: bool
    # For nodes that do not work under a controller which cannot go back.
    drain_reason: str


class Swap(TypedDict):
    old_version: str
    new_version: str
    installs: list[str]
    removes: list[str]
    held: list[str]
    may_lose_jobs: bool
    # slurmctld, slurmd, both or neither.
    daemons: list[DaemonToSwap]
    # Only on the primary controller.
    controller: ControllerSwap | None
    # What the new daemons need to start.
    files: list[ManagedFile]
