import pytest

from labkit import Lab, WatchedJobs
from softwarekit import copy_examples


@pytest.fixture(scope="session")
def lab():
    return Lab()


@pytest.fixture
def user(lab):
    """The ordinary user demo on the login host. The queue is empty again after the test."""
    session = lab.session("demo")
    yield session
    session.output("scancel --me")
    session.wait_for("squeue --me --noheader", "")


@pytest.fixture(scope="session")
def examples(lab):
    """Puts the project's example jobs in demo's home."""
    copy_examples(lab.session("demo"))


@pytest.fixture(scope="module")
def watched_jobs(lab):
    """One job runs and one waits through all of a file's tests. At the end, both must complete."""
    jobs = WatchedJobs(lab.session("demo"))
    yield jobs
    jobs.finish()


@pytest.fixture
def jobs(watched_jobs):
    """The same, with a look at both after the test."""
    yield watched_jobs
    watched_jobs.check()
