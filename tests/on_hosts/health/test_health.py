"""The health check's decisions. The scenario sick_nodes runs it under slurmd."""

import pytest
from ansible.module_utils._slurmwright.health import disks, program
from ansible.module_utils._slurmwright.slurm import parse_nodes

from hostkit import HANGS, NOT_INSTALLED, Answer, fails, node_listing

OURS = "slurmwright: health: "
DRAIN = ["State=DRAIN", f"Reason={OURS}/ is full"]


@pytest.mark.parametrize(
    ("state", "reason", "when_sick", "when_well"),
    [
        ("MIXED", None, DRAIN, []),
        ("DOWN+NOT_RESPONDING", "Not responding", DRAIN, ["State=RESUME"]),
        ("DOWN", "Node unexpectedly rebooted", DRAIN, ["State=RESUME"]),
        ("DOWN", "old fan : Not responding", DRAIN, ["State=RESUME"]),
        ("DOWN", "Not responding to my mails", [], []),
        ("DOWN+DRAIN", "Node unexpectedly rebooted", [], []),
        ("IDLE+DRAIN", f"{OURS}/ is full", [], ["State=UNDRAIN"]),
        ("DOWN+DRAIN", f"{OURS}/data is not mounted", DRAIN, ["State=RESUME"]),
        ("IDLE", f"{OURS}/ is full", DRAIN, []),
        ("IDLE+DRAIN", "new fan", [], []),
        ("IDLE+DRAIN", f"not {OURS}", [], []),
        ("DOWN", "new fan", [], []),
        ("DOWN", f"{OURS}/data is not mounted", DRAIN, ["State=RESUME"]),
        ("IDLE+FAIL", "new fan", [], []),
        ("IDLE+DRAIN", "slurmwright: maintenance", [], []),
    ],
)
def test_it_touches_only_a_free_node_or_its_own_drain(state, reason, when_sick, when_well):
    listing = f"NodeName=n1\n   State={state} Weight=1\n" + f"   Reason={reason} [root@2026-01-01]\n" * bool(
        reason
    )
    node = parse_nodes(listing)["n1"]
    assert program.next_state(node, OURS, "/ is full", True) == when_sick
    assert program.next_state(node, OURS, "", True) == when_well
    assert program.next_state(node, OURS, "", False) == when_well * ("DRAIN" in state)


def test_it_needs_the_mounts_that_the_boot_waits_for_and_those_of_the_network(host):
    fstab = """
        # /dev/sdb1 /old ext4 defaults 0 2
        UUID=1\t/\text4\terrors=remount-ro 0 1\r
        #/dev/sdb2 /older ext4 defaults 0 2
        /dev/sda2 none swap sw 0 0
        /dev/sda3 /swap swap sw 0 0
        /dev/sda4 /unused ignore defaults 0 0
        /dev/sda5 /cut
        /dev/sr0 /media/cdrom0 udf,iso9660 user,noauto 0 0
        /dev/sdc1 /backup ext4 rw,nofail 0 2
        server:/home /home nfs4 nofail,_netdev 0 0
        weka/fs /weka wekafs nofail 0 0
        none /ceph fuse.ceph nofail 0 0
        /dev/iscsi /lun xfs nofail,_netdev 0 0
        tmpfs /fast\\040disk tmpfs
    """
    host.write("/etc/fstab", fstab)
    assert disks.needed_mounts() == ["/", "/home", "/weka", "/ceph", "/lun", "/fast disk"]


def test_a_reason_is_short_and_has_no_quote_that_scontrol_would_drop():
    _, reason = program.next_state(
        parse_nodes(node_listing(n1="IDLE"))["n1"], OURS, '"a"; ' + "b" * 223 + " c" * 9, True
    )
    assert reason == f"Reason={OURS}'a'; {'b' * 223}"


DF = "df --output=pcent,ipcent /tmp"


def test_a_sound_node_is_left_alone(host, check):
    assert check() == check("--report") == (0, "", "")
    assert host.programs.ran("scontrol") == ["scontrol show node n1"]
    # slurmd gives it no PATH, and it reads the programs' English.
    assert all(call.env["LC_ALL"] == "C" and ":/usr/bin" in call.env["PATH"] for call in host.programs.calls)


@pytest.mark.parametrize(
    ("program", "answer", "fault"),
    [
        ("nvidia-smi", "<nvidia_smi_log></nvidia_smi_log>", "nvidia-smi shows 0 of 2 GPUs"),
        ("nvidia-smi", "", "nvidia-smi's report cannot be read: no element found: line 1, column 0"),
        (
            "nvidia-smi",
            Answer("No devices\n were found\n", "ignored", 6),
            "nvidia-smi fails: No devices were found",
        ),
        ("nvidia-smi", fails(""), "nvidia-smi fails"),
        ("nvidia-smi", fails("\udce9"), "nvidia-smi fails: \ufffd"),
        ("nvidia-smi", fails("x" * 500), "nvidia-smi fails: " + "x" * 100),
        ("nvidia-smi", NOT_INSTALLED, "nvidia-smi fails: No such file or directory"),
        ("nvidia-smi", HANGS, "nvidia-smi gives no answer in 25 s"),
        ("findmnt", fails("no memory"), "findmnt fails: no memory"),
        ("sh -c", fails(""), "/data is not mounted"),
        ("sh -c", HANGS, "/data gives no answer in 25 s"),
        (DF, "Use% IUse%\n 95% 1%\n", "/tmp is full (95% used)"),
        (DF, "\nUse% IUse%\n 1% 100%\n", "/tmp is out of inodes (100% used)"),
        (DF, fails("df: /tmp: Input/output error"), "/tmp fails: df: /tmp: Input/output error"),
    ],
)
def test_a_fault_drains_the_node_with_its_reason(host, check, program, answer, fault):
    host.programs.script(program, answer)
    assert check("--report") == (1, f"{fault}\n", "")
    assert host.programs.ran("scontrol") == []
    assert check() == (0, f"{fault}\n", "")
    assert host.programs.ran("scontrol update") == [
        f"scontrol update NodeName=n1 State=DRAIN Reason={OURS}{fault}"
    ]


def test_all_faults_are_named_and_each_mount_is_tried_once(host, check):
    host.write("/etc/fstab", b"# \xe9\nserver:/home /home nfs\nserver:/data /data nfs\n")
    host.programs.script(
        "sh -c", lambda call: fails("") if call.words[3:] in (["sh", "/home"], ["sh", "/data"]) else ""
    )
    _, out, _ = check("--report", devices=["/dev/nvidia0", "/dev/nvidia7"])
    assert out == "/home is not mounted; /data is not mounted; /dev/nvidia7 is missing\n"


def test_no_card_and_a_folder_that_slurmd_has_yet_to_make_are_no_faults(host, check):
    host.programs.script(DF, fails("df: /tmp: No such file or directory"))
    assert check(cards=[]) == (0, "", "")
    assert host.programs.ran("nvidia-smi") == []


@pytest.mark.parametrize("is_on", [True, False])
def test_its_own_drain_ends_with_the_fault_or_the_checks(host, check, is_on):
    host.programs.script("scontrol show", node_listing(n1=("IDLE+DRAIN", f"{OURS}/tmp is full")))
    assert check(is_on=is_on)[0] == 0
    assert host.programs.ran("scontrol update") == ["scontrol update NodeName=n1 State=UNDRAIN"]


@pytest.mark.parametrize("command", ["scontrol show", "scontrol update"])
def test_it_ends_within_slurmds_minute_when_the_controller_hangs(host, check, command):
    host.programs.script("nvidia-smi", HANGS)
    host.programs.script(command, HANGS)
    status, _, err = check()
    assert (status, err) == (2, "scontrol gives no answer in 15 s\n")
    assert host.clock.elapsed == 40


@pytest.mark.parametrize("seconds_running", [0.5, 40.5])
def test_after_a_start_it_waits_until_slurmctld_has_heard_from_this_slurmd(host, check, seconds_running):
    def listing(started, state):
        return node_listing(n1=(state, "Node unexpectedly rebooted")).replace(
            "2027-01-15T07:44:00", str(started)
        )

    host.programs.script("systemctl show", f"{(host.clock.UPTIME - seconds_running) * 1e6:.0f}\n")
    start = int(host.clock.START - seconds_running)
    answers = [
        fails(),
        # The slurmd before this one, which had only just started.
        listing(start - 1, "IDLE"),
        listing(start, "IDLE+NOT_RESPONDING"),
        listing(start, "DOWN"),
    ]
    host.programs.script("scontrol show", *answers)
    assert check("--after-start")[0] == 0
    assert (host.clock.elapsed, host.programs.ran("scontrol update")) == (
        6,
        ["scontrol update NodeName=n1 State=RESUME"],
    )


def test_it_does_not_wait_for_ever(host, check):
    host.programs.script("scontrol show", fails())
    assert (check("--after-start")[0], host.clock.elapsed) == (2, 600)
