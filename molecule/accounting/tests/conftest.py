from types import SimpleNamespace

import pytest

from labkit import WatchedJobs

BEFORE = {
    **dict.fromkeys(["slurm_accounting", "slurm_job_tmpdir", "slurm_ssh_adopt"], False),
    **dict.fromkeys(["slurm_accounts", "slurm_qos", "slurm_reservations"]),
}
SITES_PROLOG = "#!/bin/sh\necho $SLURM_JOB_ID >>/var/tmp/prolog.log\n"


@pytest.fixture(scope="session", autouse=True)
def switch(lab):
    """Builds a cluster with none of the features, fills it with jobs, and turns them all on."""
    lab.root("node0").write("/home/site/prolog.d/log", SITES_PROLOG)
    lab.root("node0").output("chmod +x /home/site/prolog.d/log")
    lab.site(**BEFORE)
    demo = lab.session("demo")
    jobs = WatchedJobs(demo)
    with_any_account = demo.submit("--account=made-up --nodelist=node1 --gres=gpu:1", "true", state="PENDING")
    files = lab.live_files()
    preview = lab.site("--check", "--diff")
    is_untouched = lab.live_files() == files and not lab.host("node0").package("slurmdbd").is_installed
    run = lab.site("--diff", "-v")
    jobs.check()
    jobs.finish()
    return SimpleNamespace(preview=preview, is_untouched=is_untouched, run=run, job=with_any_account)


def person(name):
    @pytest.fixture
    def session(lab):
        own = lab.session(name)
        yield own
        own.output("scancel --me")
        own.wait_for("squeue --me --noheader", "")

    return session


alice, bob = person("alice"), person("bob")
