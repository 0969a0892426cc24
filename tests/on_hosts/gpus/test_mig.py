"""Checking and making MIG slices. The scenario mig does it under the real nvidia-smi."""

import json
from collections import Counter

import pytest
from ansible.module_utils._slurmwright import hardware
from ansible.module_utils._slurmwright.gpus import mig, mig_layout, smi
from ansible.module_utils._slurmwright.system import Refused
from hypothesis import given
from hypothesis import strategies as st

from gpukit import PROFILES, Card, Smi
from hostkit import fails
from roles.mig.library import slurmwright_mig

FIRST, SECOND = "0000:1a:00", "0000:1b:00"
HALVES = ["3g.20gb", "3g.20gb"]
TABLE = {
    name: mig_layout.Profile(number, most, [int(start) for start in starts.split(",")], size)
    for name, (number, most, starts, size) in PROFILES.items()
}


@pytest.fixture
def cards(host):
    host.programs.script(
        "systemctl show", lambda call: "ActiveState=active" * (call.words[-1] in ("slurmd", "dcgm"))
    )
    for quiet in ("ps", "systemctl stop", "systemctl start", "systemctl try-restart"):
        host.programs.script(quiet)
    return Smi(host, Card(1), Card(0), Card(2, "DGX Display"))


def apply(host, layout, **options):
    return host.run_module(slurmwright_mig, **{"layout": layout, "may_change_cards": True} | options)


def probe(layout):
    return mig.probe(layout, smi.report().cards)


def test_the_profiles_are_read_from_both_tables(cards):
    assert (mig_layout.profiles_of(0), mig_layout.profiles_of(2)) == (TABLE, {})


@given(st.lists(st.sampled_from(sorted(TABLE)), min_size=1, max_size=7))
def test_slices_never_overlap_and_their_order_does_not_matter(wanted):
    def place(names):
        try:
            return mig_layout.place(names, TABLE, "it")
        except Refused:
            return None

    placed, by_id = place(wanted), {str(each.id): each for each in TABLE.values()}
    assert placed == place(wanted[::-1])
    pairs = [(by_id[number], int(start)) for number, start in (each.split(":") for each in placed or ())]
    slots = [slot for profile, start in pairs for slot in range(start, start + profile.size)]
    assert len(slots) == len(set(slots))
    assert all(start in profile.starts for profile, start in pairs)
    assert not placed or Counter(profile.id for profile, _ in pairs) == Counter(TABLE[n].id for n in wanted)


def test_a_layout_fits_that_would_fail_if_each_slice_took_the_first_free_place():
    assert mig_layout.place(["3g.20gb", "2g.10gb", "2g.10gb"], TABLE, "it") == ["9:4", "14:0", "14:2"]


@pytest.mark.parametrize(
    ("layout", "refusal"),
    [
        ({"3": HALVES}, "there is no card 3: nvidia-smi numbers 3 cards, from 0"),
        ({"2": HALVES}, "card 2 (DGX Display) lists no MIG profile"),
        ({"0": ["3g.40gb"]}, "has no profile 3g.40gb. It has 1g.5gb (up to 7), 1g.10gb (up to 4), 2g"),
        ({"all": [*HALVES, "1g.5gb"]}, "1g.5gb, 3g.20gb, 3g.20gb do not fit on card 0"),
        ({"1": ["4g.20gb", "4g.20gb"]}, "do not fit on card 1"),
    ],
)
def test_a_layout_that_cannot_be_made_changes_nothing(host, cards, layout, refusal):
    assert refusal in probe(layout)["refusal"]
    assert refusal in apply(host, layout)["msg"]
    assert cards.changes + host.programs.ran("systemctl st") == []


def test_slices_are_made_changed_and_taken_away(host, cards):
    assert probe({"all": HALVES, "1": []})["wanted"] == {FIRST: HALVES, SECOND: []}
    assert apply(host, {"all": HALVES, "1": []})["changed"]
    assert cards.changes == ["nvidia-smi -i GPU-1 -mig 1", "nvidia-smi mig -i GPU-1 -cgi 9:0,9:4 -C"]
    assert host.programs.ran("systemctl st") == ["systemctl stop slurmd dcgm", "systemctl start dcgm"]
    assert json.loads(host.read(mig.RECORD)) == {"format": 1, "cards": {FIRST: HALVES}}
    assert not apply(host, {"0": HALVES})["changed"]
    assert not apply(host, {"0": ["7g.40gb"]})["is_due"]
    assert cards.cards[0].slices == ["7g.40gb"]
    assert probe({})["is_due"]
    assert apply(host, {})["changed"]
    assert (cards.cards[0].is_mig, host.read(mig.RECORD)) == (False, None)


def test_the_sites_own_slices_stay(host, cards):
    cards.cards[1].is_mig, cards.cards[1].slices = True, ["2g.10gb"]
    for layout in ({"0": HALVES}, {}):
        assert apply(host, layout)["changed"]
    assert mig.main() == 0
    assert cards.cards[1].slices == ["2g.10gb"]
    assert not any("GPU-0" in change for change in cards.changes)


def test_slices_that_are_already_as_asked_become_ours_with_no_change(host, cards):
    cards.cards[0].is_mig, cards.cards[0].slices = True, HALVES
    assert apply(host, {"0": HALVES}, may_change_cards=False)["changed"]
    assert (mig.recorded(), cards.changes) == ({FIRST: HALVES}, [])


@pytest.mark.parametrize("answer", ["slurmstepd: [7.batch]\n", fails()])
def test_no_card_changes_unless_the_node_is_known_to_run_no_job(host, cards, answer):
    host.programs.script("ps", answer)
    result = apply(host, {"0": HALVES})
    assert (result["changed"], result["is_due"], cards.changes, mig.recorded()) == (False, True, [], {})


@pytest.mark.parametrize("options", [{"check_mode": True}, {"may_change_cards": False}])
def test_nor_in_check_mode_or_against_the_plan(host, cards, options):
    assert apply(host, {"0": HALVES}, **options)["is_due"]
    assert (cards.changes, mig.recorded()) == ([], {})


def test_a_mode_that_waits_for_a_reboot_is_reported_and_the_boot_makes_the_slices(host, cards):
    cards.cards[0].needs_reboot = True
    assert apply(host, {"0": HALVES})["is_due"]
    assert probe({"0": HALVES})["failure"] == f"the card {FIRST} takes its new MIG mode only at a reboot"
    assert mig.main() == 1
    cards.cards[0].is_mig = True
    assert mig.main() == 0
    assert probe({"0": HALVES}) == {
        "wanted": {FIRST: HALVES},
        "is_due": False,
        "refusal": None,
        "failure": None,
    }


def test_the_probe_gives_each_cards_slices_and_sockets(host, cards):
    host.write("/usr/bin/nvidia-smi", mode=0o755)
    for cpu in range(8):
        host.write(
            f"/sys/devices/system/cpu/cpu{cpu}/topology/package_cpus_list",
            ["0-1,4-5", "2-3,6-7"][cpu // 2 % 2],
        )
    host.write(f"/sys/bus/pci/devices/{FIRST}.0/local_cpulist", "2-3,6-7\n")
    host.write(f"/sys/bus/pci/devices/{SECOND}.0/local_cpulist", "0,4\n")
    cards.cards[0].is_mig, cards.cards[0].slices = True, ["3g.20gb", "1g.5gb"]
    report, found, _ = hardware.read_gpus()
    assert report.driver_version == "620.70.06"
    assert [(gpu["minor"], gpu["slices"], gpu["sockets"], gpu["fills_sockets"]) for gpu in found] == [
        (1, ["1g.5gb", "3g.20gb"], [1], True),
        (0, [], [0], False),
        (2, [], [], True),
    ]
