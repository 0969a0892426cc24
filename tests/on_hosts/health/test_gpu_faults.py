"""What the cards and the kernel's log say, and the node's part of a repair."""

import pytest
from ansible.module_utils._slurmwright.repair import stages

from hostkit import Answer, fails, node_listing

CARD = "/dev/nvidia1 (0000:1a:00)"
RESET, REBOOT = f"needs a reset: {CARD}", f"needs a reboot: {CARD}"
PENDING = "<remapped_rows><remapped_row_pending>Yes</remapped_row_pending></remapped_rows>"
SLICED = [{"file": "/dev/nvidia1", "bus": "0000:1a:00", "slices": 2}]


def xid(code, rest="pid=7, name=python, more", place="0000:1a:00"):
    return f"NVRM: Xid (PCI:{place}): {code}, {rest}\n"


def nested(path, text):
    tags = path.split("/")
    return "".join(f"<{tag}>" for tag in tags) + text + "".join(f"</{tag}>" for tag in reversed(tags))


@pytest.mark.parametrize(
    ("codes", "start"),
    [
        ([13, 31, 43, 45, 63, 92, 94, 999], None),
        ([62, 64, 95, 109, 119, 120, 140, 143], RESET),
        ([48, 74], CARD),
        ([79], REBOOT),
    ],
)
def test_each_xid_has_its_remedy(host, check, codes, start):
    for code in codes:
        host.programs.script("journalctl", xid(code))
        out = check("--report")[1]
        assert out.startswith(f"{start}: Xid {code}, ") if start else out == ""


@pytest.mark.parametrize(
    ("log", "fault"),
    [
        (
            xid(154, "GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)"),
            f"{RESET}: Xid 154",
        ),
        (
            xid(154, "GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)"),
            f"{REBOOT}: Xid 154",
        ),
        (xid(154, "GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)"), ""),
        (xid(95, place="0000:1A:00 GPU-I:01 GPU-CI:00"), f"{RESET}: Xid 95"),
        (xid(79, place="0000:3b:00"), "needs a reboot: the GPU at 0000:3b:00: Xid 79"),
        (xid(79, place="0000:1c:00"), ""),
        (xid(31, f"name={xid(79)}"), ""),
        (xid(119) + xid(79), f"{REBOOT}: Xid 79"),
        (xid(79) + xid(48), f"{CARD}: Xid 48"),
    ],
)
def test_the_kernels_lines(host, check, log, fault):
    host.programs.script("journalctl", log)
    assert check("--report")[1].partition(",")[0] == fault


def test_an_xid_outlasts_the_log_until_it_is_cleared(host, check):
    host.programs.script("journalctl", xid(79), "")
    assert "Xid 79" in check()[1]
    host.clock.sleep(300)
    assert "Xid 79" in check()[1]
    assert check("--clear-xids")[1] == ""
    host.clock.sleep(1)
    check()
    since = [float(call.rpartition("@")[2]) - host.clock.START for call in host.programs.ran("journalctl")]
    assert since == [-86400, -60, 300, 300]


def test_a_log_that_cannot_be_read_is_a_fault(host, check):
    host.programs.script("journalctl", fails("no memory"))
    assert check("--report")[:2] == (1, "journalctl --dmesg fails: no memory\n")


@pytest.mark.parametrize(
    ("xml", "fault"),
    [
        (nested("ecc_errors/volatile/dram_uncorrectable", "2"), f"{RESET}: uncorrected ECC errors: 2"),
        (nested("ecc_errors/volatile/sram_uncorrectable_secded", "1"), f"{RESET}: uncorrected ECC errors: 1"),
        (nested("ecc_errors/volatile/double_bit/total", "3"), f"{RESET}: uncorrected ECC errors: 3"),
        (nested("ecc_errors/volatile/dram_uncorrectable", "N/A"), ""),
        (nested("ecc_errors/volatile/dram_correctable", "9"), ""),
        (nested("ecc_errors/aggregate/dram_uncorrectable", "9"), ""),
        (PENDING, f"{RESET}: a row of memory waits to be remapped"),
        (
            nested("remapped_rows/remapped_row_failure", "Yes"),
            f"{CARD}: a row of memory could not be remapped",
        ),
        (nested("remapped_rows", "N/A"), ""),
        (nested("retired_pages/pending_retirement", "Yes"), f"{RESET}: a page of memory waits to be retired"),
        (nested("gpu_reset_status/reset_required", "Yes"), f"{RESET}: the driver asks for a reset"),
        (nested("gpu_reset_status/reset_required", "Requested functionality has been deprecated"), ""),
        (nested("gpu_recovery_action", "None"), ""),
        (nested("gpu_recovery_action", "Reboot"), f"{REBOOT}: the driver's recovery action is Reboot"),
        (nested("gpu_recovery_action", "Drain P2P"), f"{RESET}: the driver's recovery action is Drain P2P"),
        ("<fabric><state>Completed</state><status>Success</status></fabric>", ""),
        ("<fabric><state>N/A</state><status>N/A</status></fabric>", ""),
        (nested("fabric/state", "In Progress"), f"{CARD}: its NVLink fabric is In Progress"),
        (
            "<fabric><state>Completed</state><status>Timeout</status></fabric>",
            f"{CARD}: its NVLink fabric reports Timeout",
        ),
    ],
)
def test_what_a_card_says_of_itself(check, cards, xml, fault):
    cards.cards[0].xml = cards.cards[2].xml = xml
    assert check("--report")[1].strip().removesuffix(", so check Fabric Manager") == fault


def test_a_fault_that_no_reset_mends_keeps_the_node_from_the_repair(host, check, cards):
    cards.cards[0].xml = PENDING
    host.programs.script("sh -c", fails(""))
    assert check("--report")[1].startswith("/data is not mounted; /dev/nvidia1")


def test_a_lost_card_needs_a_reboot(host, check):
    host.programs.script("nvidia-smi", Answer("GPU is lost", status=15))
    assert check("--report")[1] == "needs a reboot: nvidia-smi fails: GPU is lost\n"


def test_slices_are_counted_and_a_sliced_card_is_not_reset(check, cards):
    cards.cards[0].slices = ["3g.20gb"]
    assert check("--report", cards=SLICED)[1] == "nvidia-smi shows 1 of 2 MIG slices\n"
    cards.cards[0].slices, cards.cards[0].xml = ["3g.20gb"] * 2, PENDING
    assert check("--report", cards=SLICED)[1].startswith(REBOOT)


@pytest.fixture
def under_repair(host, check):
    for quiet in ("squeue", "ps", "systemctl", "systemd-run"):
        host.programs.script(quiet)
    host.programs.script("systemctl show --value", "0")
    host.programs.script(
        "systemctl show --property", lambda call: f"ActiveState={'in' * (call.words[-1] != 'slurmd')}active"
    )

    def show(reason, state="IDLE+DRAIN"):
        listing = node_listing(n1=(state, reason)).replace("2027-01-15T07:44:00", str(host.clock.START))
        for command in ("scontrol show node", "scontrol --all show nodes"):
            host.programs.script(command, listing)

    return show


def reasons_set(host):
    return [call.partition("Reason=")[2] for call in host.programs.ran("scontrol update")]


def test_the_check_starts_the_reset_which_takes_only_the_faulty_card(host, check, cards, under_repair):
    under_repair(stages.RESET_DUE)
    host.programs.script("journalctl", xid(95), "")
    check()
    assert (len(host.programs.ran("systemd-run")), cards.changes, reasons_set(host)) == (1, [], [])
    check("--reset-cards")
    assert cards.changes == ["nvidia-smi --gpu-reset -i GPU-1"]
    assert host.programs.ran("systemctl st") == ["systemctl stop slurmd", "systemctl start --no-block slurmd"]
    assert [str(call).split()[:2] for call in host.programs.calls].index(["scontrol", "update"]) < [
        str(call) for call in host.programs.calls
    ].index("systemctl stop slurmd")
    assert (reasons_set(host), check("--report")[0]) == ([stages.RESETTING], 0)


def test_a_reset_that_fails_keeps_the_xid_and_starts_slurmd_again(host, check, under_repair):
    under_repair(stages.RESET_DUE)
    host.programs.script("journalctl", xid(95), "")
    host.programs.script("nvidia-smi --gpu-reset", fails("In use"))
    assert check("--reset-cards")[::2] == (2, "nvidia-smi --gpu-reset -i GPU-1 failed: In use\n")
    assert (host.programs.ran("systemctl start")[-1].split()[-1], check("--report")[0]) == ("slurmd", 1)


@pytest.mark.parametrize(("reason", "queue"), [("new fan", ""), (stages.RESET_DUE, "7\n")])
def test_no_reset_under_a_job_or_an_admins_drain(host, check, cards, under_repair, reason, queue):
    cards.cards[0].xml = PENDING
    under_repair(reason)
    host.programs.script("squeue", queue)
    check("--reset-cards")
    assert cards.changes + host.programs.ran("systemctl st") + reasons_set(host) == []


@pytest.mark.parametrize(
    ("reason", "state", "xml", "reasons"),
    [
        (stages.RESETTING, "IDLE+DRAIN", "", [stages.HEALTHY]),
        (f"{stages.REBOOTING} : reboot timed out", "DOWN+DRAIN", "", [stages.HEALTHY]),
        (
            stages.REBOOTING,
            "IDLE+DRAIN",
            PENDING,
            [f"{stages.STILL_FAULTY}{RESET}: a row of memory waits to be remapped"],
        ),
        (stages.REBOOTING, "DOWN+DRAIN+REBOOT_ISSUED", "", []),
        (f"{stages.GAVE_UP}x", "IDLE+DRAIN", "", []),
    ],
)
def test_only_a_check_after_the_restart_says_how_it_went(
    host, check, cards, under_repair, reason, state, xml, reasons
):
    cards.cards[0].xml = xml
    under_repair(reason, state)
    check()
    assert reasons_set(host) == []
    check("--after-start")
    assert reasons_set(host) == reasons
