"""The cluster's lock, which keeps two runs apart."""

import pytest
from ansible.module_utils._slurmwright import lock


def test_only_one_run_holds_it(host):
    assert (lock.holder(), lock.renewed_at()) == ("", None)
    assert [lock.take("ada"), lock.take("bob"), lock.take("ada")] == [True, False, True]
    assert (lock.holder(), lock.renewed_at()) == ("ada", host.clock.START)


def test_only_its_holder_releases_it(host):
    lock.take("ada")
    lock.release("bob")
    assert lock.holder() == "ada"
    lock.release("ada")
    lock.release("ada")
    assert lock.take("bob")


@pytest.mark.parametrize(("seconds", "is_free"), [(59, False), (60, True), (-59, False), (-60, True)])
def test_it_runs_out_after_a_minute_even_if_the_clock_was_set_back(host, seconds, is_free):
    lock.take("ada")
    host.clock.sleep(seconds)
    assert lock.take("bob") is is_free
    assert lock.holder() == ("bob" if is_free else "ada")
