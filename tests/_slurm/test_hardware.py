import pytest
from ansible.module_utils._slurmwright.gpu_driver import pci_devices
from ansible.module_utils._slurmwright.gpus.smi import parse_report
from hypothesis import given
from hypothesis import strategies as st

from builders import cluster, hardware, lines, refusal
from slurmwright._slurm.cards import Card
from slurmwright._slurm.hardware import Hardware

T4, A100 = "Tesla T4", "NVIDIA A100-SXM4-40GB"
MIXED = hardware([(5, T4), (0, T4), (1, T4), (2, A100)])


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("NVIDIA GeForce GTX 1070", "gtx1070"),
        ("Tesla V100-SXM2-16GB", "v100"),
        ("NVIDIA H100 80GB HBM3", "h100"),
        ("NVIDIA A100 80GB PCIe", "a100"),
        ("GeForce RTX 2080 Ti", "rtx2080ti"),
        ("NVIDIA GeForce RTX 4070 Ti SUPER", "rtx4070tisuper"),
        ("NVIDIA RTX A6000", "a6000"),
        ("NVIDIA RTX 6000 Ada Generation", "rtx6000ada"),
        ("NVIDIA RTX PRO 6000 Blackwell Server Edition", "rtxpro6000"),
        ("Quadro RTX 8000", "rtx8000"),
        ("NVIDIA L40S", "l40s"),
        ("Tesla T4", "t4"),
        ("NVIDIA GH200 480GB", "gh200"),
        ("NVIDIA TITAN Xp", "titanxp"),
        ("TITAN X (Pascal)", "titanx"),
        ("GeForce GTX TITAN X", "titanx"),
    ],
)
def test_gpu_types(name, kind):
    assert Card(0, name).type == kind


@given(st.integers(1024, 16 * 1024**2), st.integers(-128, 128))
def test_memory_has_a_margin_and_ignores_drift(measured, drift):
    first = Hardware.from_data(hardware(memory_mb=measured))
    later = Hardware.from_data(hardware(memory_mb=measured + drift)).steadied_by(first)
    assert later.memory_for_jobs == first.memory_for_jobs
    assert 0.68 * measured < later.memory_for_jobs < measured + drift


def test_a_real_change_of_memory_is_followed():
    recorded = Hardware.from_data(hardware())
    assert Hardware.from_data(hardware(memory_mb=128_400)).steadied_by(recorded).memory_for_jobs == 121_856


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        ({}, "CPUs=40 Sockets=2 CoresPerSocket=10 ThreadsPerCore=2 RealMemory=60416"),
        (
            {"ThreadsPerCore": 1, "RealMemory": "32G"},
            "CPUs=20 Sockets=2 CoresPerSocket=10 ThreadsPerCore=1 RealMemory=32768",
        ),
        ({"Procs": 20}, "CPUs=20 Sockets=2 CoresPerSocket=10 ThreadsPerCore=2 RealMemory=60416"),
        ({"CPUs": 6}, "CPUs=6 RealMemory=60416"),
        (
            {"Boards": 2},
            "CPUs=40 Boards=2 SocketsPerBoard=1 CoresPerSocket=10 ThreadsPerCore=2 RealMemory=60416",
        ),
    ],
)
def test_declared_values_win_over_detected(declared, expected):
    assert lines(start="NodeName", detected=hardware(), slurm_node=declared) == [
        f"NodeName=n[1-2] {expected}"
    ]


def test_default_memory_fits_the_leanest_node():
    hosts = {"n2": {"slurm_node": {"RealMemory": 9000, "MemSpecLimit": 1000}}}
    assert "DefMemPerCPU=200" in lines(detected=hardware(), hosts=hosts)


@pytest.mark.parametrize(
    ("declared", "gres", "devices"),
    [
        (
            None,
            "gpu:t4:3,gpu:a100:1",
            ["Type=t4 File=/dev/nvidia[0-1]", "Type=a100 File=/dev/nvidia2", "Type=t4 File=/dev/nvidia5"],
        ),
        ([{"Type": "a100"}], "gpu:a100:1", ["Type=a100 File=/dev/nvidia2"]),
        ({"Count": 2}, "gpu:2", ["File=/dev/nvidia[0-1]"]),
        (
            [{"Type": "big", "Count": 1}, {"Type": "T4", "Count": 3}],
            "gpu:T4:3,gpu:big:1",
            ["Type=T4 File=/dev/nvidia[0-1]", "Type=big File=/dev/nvidia2", "Type=T4 File=/dev/nvidia5"],
        ),
        (
            [{"type": "x", "file": "/dev/nvidia5", "cores": "0-9"}],
            "gpu:x:1",
            ["Type=x Cores=0-9 File=/dev/nvidia5"],
        ),
    ],
)
def test_gpus(declared, gres, devices):
    assert lines(start="NodeName", detected=MIXED, slurm_gpus=declared)[0].endswith(f" Gres={gres}")
    assert lines("gres.conf", detected=MIXED, slurm_gpus=declared) == [
        f"NodeName=n[1-2] Name=gpu {d.replace('File', 'Flags=nvidia_gpu_env File')}" for d in devices
    ]


def test_an_empty_list_means_no_gpus():
    assert "Gres" not in lines(start="NodeName", detected=MIXED, slurm_gpus=[])[0]


def test_a_count_is_enough_for_slurm_conf_before_the_devices_are_known():
    declared = [{"Type": "v100", "Count": 2}]
    assert lines(start="NodeName", slurm_gpus=declared) == ["NodeName=n[1-2] Gres=gpu:v100:2"]
    assert lines("gres.conf", slurm_gpus=declared) == []


def test_gres_has_the_order_of_the_devices_unless_it_is_stated():
    cards = [{"Type": "t4", "File": "/dev/nvidia1"}, {"Type": "v100", "File": "/dev/nvidia[0,2]"}]
    assert lines(start="NodeName", slurm_gpus=cards) == ["NodeName=n[1-2] Gres=gpu:v100:2,gpu:t4:1"]
    stated = lines(start="NodeName", slurm_gpus=cards, slurm_node={"Gres": "gpu:t4:1,gpu:v100:2"})
    assert stated == ["NodeName=n[1-2] Gres=gpu:t4:1,gpu:v100:2"]
    assert "only put the same ones" in refusal(slurm_gpus=cards, slurm_node={"Gres": "gpu:t4:1,gpu:v100:3"})


def test_other_resources_join_the_gpus():
    found = lines(slurm_node={"Gres": "bandwidth:4G"}, slurm_gpus=[{"File": "/dev/nvidia0"}])
    assert {"GresTypes=gpu,bandwidth", "NodeName=n[1-2] Gres=gpu:1,bandwidth:4G"} <= set(found)


def test_mig_needs_declared_devices():
    detected = hardware([(0, A100, True)])
    assert "/dev/nvidia0 is in MIG mode" in refusal(detected=detected)
    assert "a100 in MIG mode" in refusal(detected=detected, slurm_gpus=[{"Count": 1}])
    slices = [
        {"Type": "3g.20gb", "MultipleFiles": f"/dev/nvidia0,/dev/nvidia-caps/nvidia-cap{n}"} for n in (12, 21)
    ]
    assert lines(start="NodeName", detected=detected, slurm_gpus=slices)[0].endswith("Gres=gpu:3g.20gb:2")


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ([{"Type": "a100", "Count": 2}], "asks for 2 of type a100, but the node shows t4, t4, a100, t4"),
        ([{"File": "/dev/nvidia[0-1]", "Count": 3}], "Count is 3"),
        ([{"Count": 0}], "Count is 0"),
        ([{"File": "/dev/nvidia[0,0]"}], "/dev/nvidia0 is listed more than once"),
        ([{"Type": "a", "Count": 1}, {"Count": 1}], "some entries have a Type"),
        ([{"Type": "a:b"}], "cannot be a Type"),
        ([{"File": "nvidia0"}], "not a device path"),
        ([{"File": "/dev/nvidia[0-99999999]"}], "65,536"),
        (2, "not a mapping"),
    ],
)
def test_bad_gpus(declared, message):
    assert message in refusal(detected=MIXED, slurm_gpus=declared)


def test_the_probe_reads_minor_numbers_not_positions():
    report = """<?xml version="1.0" ?>
<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">
<nvidia_smi_log>
  <gpu id="00000000:07:00.0"><product_name>NVIDIA A100-SXM4-40GB</product_name>
    <mig_mode><current_mig>Enabled</current_mig></mig_mode><minor_number>2</minor_number></gpu>
  <gpu id="00000000:0F:00.0"><product_name>Tesla T4</product_name><minor_number>0</minor_number></gpu>
</nvidia_smi_log>
WARNING: infoROM is corrupted at gpu 0000:0F:00.0
"""
    assert [
        (card.minor, card.name, card.bus, card.is_in_mig_mode) for card in parse_report(report).cards
    ] == [
        (2, A100, "0000:07:00", True),
        (0, T4, "0000:0f:00", False),
    ]


@pytest.mark.parametrize(
    ("vendor", "kind", "is_gpu"),
    [
        ("0x10de", "0x030200", True),
        ("0x10de", "0x030000", True),
        ("0x10de", "0x040300", False),
        ("0x1a03", "0x030000", False),
    ],
)
def test_the_pci_bus_tells_a_card_without_a_driver(tmp_path, vendor, kind, is_gpu):
    (tmp_path / "card").mkdir()
    (tmp_path / "card/vendor").write_text(vendor + "\n")
    (tmp_path / "card/class").write_text(kind + "\n")
    (tmp_path / "card/device").write_text("0x1db1\n")
    assert pci_devices(tmp_path) == (["1db1"] * is_gpu, False)


def test_a_fault_in_a_value_that_nodes_share_names_them_all():
    assert "slurm_node.Sockets (n[1-2])" in refusal(slurm_node={"Sockets": 0})


def test_a_nodes_own_value_is_not_taken_for_its_groups():
    made = cluster(
        nodes=["n1", "n2", "n3"], slurm_node={"Weight": 1}, hosts={"n2": {"slurm_node": {"Weight": 2}}}
    )
    assert [node.settings["Weight"] for node in made.nodes] == ["1", "2", "1"]
