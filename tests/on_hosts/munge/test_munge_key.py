import base64
import json

import pytest
from ansible.module_utils._slurmwright.munge import munge_key

from hostkit import HANGS, fails
from roles.munge.library import slurmwright_munged
from roles.munge_key.library import slurmwright_munge_key
from slurmwright._features.munge.plan.key import fingerprint

KEY, MARK = "/etc/munge/munge.key", "/var/lib/slurmwright/munge-key.json"
SIGN = "munge --no-input --cipher=none --zip=none --mac=sha256 --ttl=1"
# From a real munged, whose key was 32 times k.
REAL_CREDENTIAL = (
    "MUNGE:AwAFAAD9Hu6HsUmc1oEzN+30UNu97ddzhjvlgEcM2Of8QHvLUgcAC3LA"
    "vj2fBKwUAAtrNIVaAAAAAQAAAAAAAAAA//////////8AAAAA:\n"
)


@pytest.fixture
def munged(host, systemd):
    host.programs.script("munge --no-input")
    return systemd.unit("munge")


def install(host, key, **options):
    return host.run_module(slurmwright_munge_key, content=base64.b64encode(key).decode(), **options)


def test_a_new_key_is_long_and_random():
    assert len(munge_key.new_key()) == 128
    assert munge_key.new_key() != munge_key.new_key()


def test_a_key_is_munges_alone_and_known_as_ours(host):
    munge_key.install(b"ours")
    assert (host.read(KEY), host.access(KEY)) == ("ours", "munge:munge 400")
    assert json.loads(host.read(MARK)) == {"format": 1, "fingerprint": fingerprint(b"ours")}
    assert host.read(MARK).endswith("}\n")
    assert host.access(MARK) == "root:root 600"
    assert munge_key.held_fingerprint() == fingerprint(b"ours")


def test_the_right_key_is_not_written_again_but_a_link_to_it_is_replaced(host):
    before = host.write(KEY, "ours").stat().st_ino
    munge_key.install(b"ours")
    assert munge_key.KEY.stat().st_ino == before
    munge_key.KEY.rename("/etc/elsewhere")
    munge_key.KEY.symlink_to("/etc/elsewhere")
    munge_key.install(b"ours")
    assert not munge_key.KEY.is_symlink()


def test_another_key_counts_only_on_a_hand_built_cluster(host):
    assert munge_key.held_fingerprint(is_in_use=True) is None
    munge_key.install(b"ours")
    host.write(KEY, "theirs")
    assert munge_key.held_fingerprint() is None
    assert munge_key.held_fingerprint(is_in_use=True) == fingerprint(b"theirs")


@pytest.mark.parametrize(("in_file", "expected"), [("k" * 32, True), ("j" * 32, False), (None, False)])
@pytest.mark.usefixtures("munged")
def test_munged_is_known_by_its_signature(host, in_file, expected):
    host.programs.script(SIGN, REAL_CREDENTIAL)
    if in_file:
        host.write(KEY, in_file)
    assert munge_key.munged_holds_key() is expected
    assert host.programs.ran() == [SIGN]
    assert host.run_module(slurmwright_munged)["failed"] is not expected


@pytest.mark.parametrize("answer", [fails(), HANGS])
@pytest.mark.usefixtures("munged")
def test_a_silent_munged_holds_no_known_key(host, answer):
    host.programs.script(SIGN, answer)
    assert munge_key.munged_holds_key() is None
    assert host.clock.elapsed <= 20
    assert (
        "munged does not hold the key in /etc/munge/munge.key" in host.run_module(slurmwright_munged)["msg"]
    )


@pytest.mark.usefixtures("munged")
def test_a_working_munged_ends_a_killed_rotation(host):
    host.programs.script(SIGN, REAL_CREDENTIAL)
    host.write(KEY, "k" * 32)
    assert not host.run_module(slurmwright_munged)["changed"]
    host.write("/etc/munge/rotation/old", "old")
    assert host.run_module(slurmwright_munged)["changed"]
    assert list(host.files("/etc/munge")) == ["munge.key"]


@pytest.mark.parametrize(("state", "restart"), [("inactive", False), ("active", True)])
def test_munged_is_started_and_waited_for_but_not_in_check_mode(host, systemd, munged, state, restart):
    munged["ActiveState"] = state
    host.programs.script("munge --no-input", fails(), fails(), "")
    host.programs.script(SIGN, REAL_CREDENTIAL)
    host.write(KEY, "k" * 32)
    predicted = host.run_module(slurmwright_munged, check_mode=True, restart=restart)
    assert (predicted["changed"], systemd.steps) == (True, [])
    assert host.run_module(slurmwright_munged, restart=restart) == predicted
    assert systemd.steps == ["daemon-reload", "restart munge"]
    assert host.programs.ran("munge") == [*["munge --no-input"] * 3, SIGN]


def test_a_munged_that_does_not_start_fails_with_its_own_words(host, munged):
    host.programs.script("systemctl restart", fails())
    assert host.run_module(slurmwright_munged, restart=True)["msg"].endswith("error: its last words")


def test_a_key_that_is_not_ours_is_kept_and_one_of_ours_is_not(host):
    host.write(KEY, "theirs")
    assert install(host, b"first")["is_new"]
    assert install(host, b"second")["changed"]
    assert not install(host, b"second")["changed"]
    assert host.files("/etc/munge") == {"munge.key": "second", "munge.key.replaced-1800000000": "theirs"}
    assert host.access("/etc/munge/munge.key.replaced-1800000000") == "root:root 400"


def test_check_mode_writes_no_key(host):
    host.write(KEY, "theirs")
    assert install(host, b"ours", check_mode=True)["changed"]
    assert host.files() == {KEY[1:]: "theirs"}


def test_a_key_is_made_only_once(host):
    assert host.run_module(slurmwright_munge_key, generate=True)["is_new"]
    made = munge_key.KEY.read_bytes()
    assert not host.run_module(slurmwright_munge_key, generate=True)["changed"]
    assert munge_key.KEY.read_bytes() == made
    assert host.run_module(slurmwright_munge_key)["msg"] == "No key was given."
