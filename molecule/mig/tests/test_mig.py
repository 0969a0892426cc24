"""These run in order, on one cluster."""

import os
import re
import shlex

import pytest

from labkit import eventually

needs_nvml = pytest.mark.skipif(os.environ.get("LAB_OS") == "debian12", reason="it has no NVML plugin")
HALVES = {0: ["3g.20gb", "3g.20gb"]}
OPEN_CAPS = "python3 -c " + shlex.quote("""
import errno, os, re, sys
for minor in sys.argv[1:]:
    try:
        os.open(f'/dev/nvidia-caps/nvidia-cap{minor}', os.O_RDONLY)
    except OSError as error:
        print(errno.errorcode[error.errno])
""")


def on_node2(layout):
    return {"layout": layout, "slurm_mig": "{{ layout if inventory_hostname == 'node2' else {} }}"}


def slices(lab):
    return sorted(re.findall(r"MIG (\S+) ", lab.root("node2").output("nvidia-smi -L")))


def test_without_the_nvml_plugin_it_is_refused(lab):
    if lab.system != "debian12":
        pytest.skip("it has the plugin")
    run = lab.failure("site", **on_node2(HALVES))
    assert "MIG needs Slurm's NVML plugin" in run.text
    assert run.changed_hosts == set()
    # Debian 12 has driver 535.
    assert "lists them only in MIG mode" in run.text
    lab.root("node2").output("nvidia-smi -i 0 -mig 1")
    assert "Refused, for 1 fault" in lab.failure("site", **on_node2(HALVES)).text


@needs_nvml
def test_a_layout_that_the_cards_cannot_take_is_refused_before_any_change(lab, jobs):
    wrong = "{{ {0: ['3g.40gb']} if inventory_hostname == 'node2' else {'all': ['1g.5gb']} }}"
    run = lab.failure("site", slurm_mig=wrong)
    assert "card 0 (NVIDIA A100-SXM4-40GB) has no profile 3g.40gb. It has 1g.5gb (up to 7)" in run.text
    assert "slurm_mig (node1): none of its cards has MIG" in run.text
    assert run.changed_hosts == set()


@needs_nvml
def test_a_layout_that_would_strand_a_waiting_job_leaves_the_cards_whole(lab, jobs):
    user = lab.session("demo")
    job = user.submit("--gres=gpu:a100:2 --begin=now+1hour", "true", state="PENDING")
    assert f"{job} (demo, pending)" in lab.failure("site", **on_node2(HALVES)).text
    assert (slices(lab), lab.node_state("node2")) == ([], "idle none")
    user.output(f"scancel {job}")


@needs_nvml
def test_a_busy_node_is_drained_and_gets_its_layout_once_it_has_emptied(lab, jobs):
    user = lab.session("demo")
    job = user.submit("--nodelist=node2 --gres=gpu:1")
    assert "keeps its layout while it has jobs" in lab.site(**on_node2(HALVES)).text
    assert lab.node_state("node2") == "draining slurmwright: waits for its new MIG layout"
    assert (slices(lab), user.job_identity(job)[0]) == ([], "RUNNING")
    user.output(f"scancel {job}")
    eventually(lambda: lab.node_state("node2").split()[0], "drained")
    assert "gpu:3g.20gb:2" in lab.site("--check", **on_node2(HALVES)).text
    assert slices(lab) == []
    assert "Checked and in service: node2" in lab.site(**on_node2(HALVES)).text
    assert slices(lab) == ["3g.20gb", "3g.20gb"]
    assert lab.site(**on_node2(HALVES), slurm_skip_unchanged=False).changed_hosts == set()


@needs_nvml
def test_a_job_opens_only_its_own_slice_and_gets_as_many_as_it_asks_for(lab, jobs):
    user = lab.session("demo")
    # The first card is /dev/nvidia1, whose two instances have the ids 1 and 5.
    opened = user.output(f"srun --gres=gpu:3g.20gb:1 {OPEN_CAPS} 147 148 183 184").split()
    assert opened in (["ENXIO", "ENXIO", "EPERM", "EPERM"], ["EPERM", "EPERM", "ENXIO", "ENXIO"])
    assert user.output("srun --gres=gpu:3g.20gb:1 nvidia-smi -L").count("MIG 3g.20gb") == 1
    assert user.output("srun --nodelist=node2 --gres=gpu:3 printenv SLURM_STEP_GPUS") == "0,1,2"


@needs_nvml
def test_the_layout_is_changed_and_survives_a_restart(lab, jobs):
    layout = {"all": {"1g.5gb": 3, "4g.20gb": 1}}
    assert "Checked and in service: node2" in lab.site(**on_node2(layout)).text
    lab.container("node2").stop()
    lab.boot("node2")
    user = lab.session("demo")
    user.wait_for("srun --immediate=5 --gres=gpu:1g.5gb:6 nvidia-smi -L | grep -c 'MIG 1g'", "6", seconds=120)
    assert slices(lab) == ["1g.5gb"] * 6 + ["4g.20gb"] * 2
    assert lab.site(**on_node2(layout)).changed_hosts == set()


@needs_nvml
def test_a_mode_that_needs_a_reboot_keeps_the_node_out_until_then(lab, jobs):
    holder = "python3 -c 'import ctypes, time; ctypes.CDLL(\"libnvidia-ml.so.1\"); time.sleep(999)'"
    lab.root("node2").output(f"systemd-run --unit=holder {holder}")
    text = lab.failure("site").text
    assert "its MIG slices could not be made" in text
    assert lab.node_state("node2").startswith("drained")
    lab.container("node2").stop()
    lab.boot("node2")
    assert "GPUs: 2 a100, 2 v100" in lab.site().text
    eventually(lambda: lab.node_state("node2"), "idle none")
    assert "Enabled" not in lab.root("node2").output("nvidia-smi --query-gpu=mig.mode.current --format=csv")


@needs_nvml
def test_a_card_that_was_put_in_mig_mode_by_hand_is_cut(lab, jobs):
    """As the manual has it for driver 535."""
    root = lab.root("node0")
    root.output("scontrol update NodeName=node2 State=DRAIN Reason=MIG")
    lab.root("node2").output("nvidia-smi -i 0 -mig 1")
    lab.site(**on_node2(HALVES))
    root.output("scontrol update NodeName=node2 State=RESUME")
    assert "MIG 3g.20gb" in lab.session("demo").output("srun --gres=gpu:3g.20gb:1 nvidia-smi -L")
    eventually(lambda: lab.node_state("node2"), "idle none")
    assert "GPUs: 2 a100, 2 v100" in lab.site().text


@needs_nvml
def test_the_sites_own_slices_are_scheduled_and_left_alone(lab, jobs):
    node = lab.root("node2")
    node.output("systemctl stop slurmd && nvidia-smi -i 1 -mig 1 && nvidia-smi mig -i 1 -cgi 2g.10gb -C")
    assert "GPUs: 1 2g.10gb, 1 a100, 2 v100" in lab.site().text
    assert "MIG 2g.10gb" in lab.session("demo").output("srun --gres=gpu:2g.10gb:1 nvidia-smi -L")
    node.output("test ! -e /var/lib/slurmwright/mig.json")
    node.output("nvidia-smi mig -i 1 -dci && nvidia-smi mig -i 1 -dgi")
    assert "/dev/nvidia0 has lost its MIG slices" in lab.failure("site").text
