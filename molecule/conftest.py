import pytest

from labkit import Lab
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
