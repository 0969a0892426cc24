"""How long users cannot submit while Slurm is upgraded to the next release."""

import itertools
import json
import shlex
from collections.abc import Iterator

from benchmarks.cluster import Cluster
from benchmarks.timing import PROJECT, Row

_TARGET_SECONDS = 30
_REPOSITORY = "/home/repository"
_WAITING_JOBS = 1000
_SBATCH = "sbatch --parsable --begin=now+1day --output=/dev/null --wrap=true"
# Notes the time of each job that is taken.
_KEEP_SUBMITTING = f"until [ -e stop ]; do {_SBATCH} >>ids && date +%s.%N >>taken; sleep 0.2; done"


def upgrade() -> Iterator[Row]:
    cluster = Cluster(
        2,
        slurm_backup_to=False,
        slurm_accounting=True,
        slurm_accounts={"lab": {"Users": ["demo"]}},
        slurm_config={"MpiDefault": "pmi2"},
        # The newer release's repository has no NVML plugin, and an upgrade that would remove it is refused.
        slurm_gres=[{"AutoDetect": "off"}],
    )
    cluster.play("site.yml")
    script = shlex.quote((PROJECT / "molecule/_shared/make-newer-slurm").read_text())
    version = cluster.shell(f"sh -c {script} sh next-release {_REPOSITORY}").split()[-1]
    repository = {"url": _REPOSITORY, "key": False, "version": version[:5]}
    cluster.shell(f"for job in $(seq {_WAITING_JOBS}); do {_SBATCH} >>ids; done", "demo")
    cluster.shell(f"setsid sh -c {shlex.quote(_KEEP_SUBMITTING)} >/dev/null 2>&1 </dev/null &", "demo")
    run = cluster.play(
        "playbooks/upgrade.yml", f"--extra-vars={json.dumps({'slurm_repository': repository})}"
    )
    taken = list(map(float, cluster.shell("touch stop; sleep 2; cat taken; date +%s", "demo").split()))
    queue = cluster.shell("squeue --noheader --format=%i").split()
    if lost := set(cluster.shell("cat ids", "demo").split()).difference(queue):
        raise SystemExit(f"These jobs were taken, and are gone: {', '.join(sorted(lost))}.")
    gap = max(later - earlier for earlier, later in itertools.pairwise(taken))
    yield Row(
        f"`sbatch` fails during an upgrade to {version[:5]}",
        f"{gap:.0f} s (of a run of {run.seconds:.0f} s)",
        f"{_TARGET_SECONDS} s",
        gap <= _TARGET_SECONDS,
    )
