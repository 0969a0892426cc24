import pytest


@pytest.fixture(autouse=True)
def leaves_a_working_cluster(lab):
    yield
    head = lab.root("node0")
    head.wait_for("sinfo --all --noheader --format='%P %T %N'", "main* idle node[1-2]")
    assert "slurmwright" not in head.output("scontrol show reservations")


@pytest.fixture
def restored(lab, leaves_a_working_cluster):
    """For a test whose settings go live."""
    yield
    lab.site()
