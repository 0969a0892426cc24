"""Which NVIDIA driver a host gets, and when it gets none."""

import pytest
from ansible.module_utils._slurmwright.gpu_driver import secure_boot_rejects

from builders import LICENSED, on_system, plan, refusal, with_cards
from slurmwright._cluster import host_record

OURS = {"our_choice": {"source": "debian", "version": "550", "module": "proprietary"}}
WORKING = {"installed": "550.163.01", "loaded": "550.163.01"}


def driver(found, system="debian13", in_service=(), software=None, hosts=None, **wishes):
    probes = on_system(system, {"n1": found, "head": {"controller": {"in_service": list(in_service)}}})
    variables = {f"slurm_nvidia_{name}": value for name, value in wishes.items()}
    made = plan(
        probes=probes,
        hosts=hosts,
        slurm_manage_nvidia_driver=True,
        slurm_software=software,
        **LICENSED,
        **variables,
    )
    assert made["hosts"]["n2"]["driver"] is None
    return made["hosts"]["n1"]["driver"]


def chosen(*arguments, **options):
    install = driver(*arguments, **options)["install"]
    return f"{install['source']} {install['version']}: {' '.join(install['packages'])}"


@pytest.mark.parametrize(
    ("found", "options", "expected"),
    [
        (with_cards("v100"), {}, "debian 550: nvidia-kernel-dkms nvidia-smi"),
        (with_cards("v100"), {"system": "debian12"}, "debian 535: nvidia-kernel-dkms"),
        (with_cards("k40"), {"system": "debian12"}, "debian 470: nvidia-tesla-470-kernel-dkms"),
        (with_cards("a100"), {"driver_module": "Open"}, "debian 550: nvidia-open-kernel-dkms"),
        (
            with_cards("a100"),
            {"system": "debian12", "driver_module": "open"},
            "nvidia 580: nvidia-kernel-open",
        ),
        (with_cards("b200"), {}, "nvidia 590: nvidia-kernel-open-dkms nvidia-driver-cuda"),
        (with_cards("h100"), {"software": ["cuda/13.1"]}, "nvidia 590"),
        (
            with_cards("v100", "h100"),
            {"system": "debian12", "driver_version": 580},
            "nvidia 580: nvidia-kernel-dkms",
        ),
        (with_cards("h100"), {"mirror": "https://example.org/repos"}, "nvidia 590"),
        (
            with_cards("h100", has_switches=True),
            {"system": "debian12", "driver_version": "570.124.06"},
            "nvidia 570.124.06: nvidia-kernel-open-dkms nvidia-driver-cuda nvidia-fabricmanager-570",
        ),
    ],
)
def test_the_driver_suits_the_cards(found, options, expected):
    assert chosen(found, **options).startswith(expected)


@pytest.mark.parametrize(
    ("found", "options", "message"),
    [
        (
            with_cards("k40"),
            {},
            "no driver for Kepler cards.\n  Fix: If they are not for jobs, set slurm_manage_nvidia_driver",
        ),
        (with_cards("v100", "b200"), {}, "no driver for Blackwell and Volta cards"),
        (
            with_cards("v100"),
            {"driver_version": 590},
            "This works: source debian, version 550, module proprietary",
        ),
        (with_cards("v100"), {"driver_module": "open"}, "no driver with module open for Volta"),
        (
            with_cards("h100", has_switches=True),
            {"driver_source": "debian"},
            "for Hopper cards with NVSwitch",
        ),
        (with_cards("h100", secure_boot_rejects=True), {}, "(n1): Secure Boot is on"),
        (with_cards("h100", has_kernel=False), {}, "such as linux-image-amd64"),
        (with_cards("h100", is_from_runfile=True, **WORKING), {"driver_version": 590}, "nvidia-uninstall"),
        (with_cards("h100", **WORKING), {"driver_version": 590, "in_service": ["n1"]}, "maintain.yml"),
        (
            with_cards("h100", **WORKING, **OURS),
            {"driver_module": "open", "in_service": ["n1"]},
            "maintain.yml",
        ),
        (with_cards("h100"), {"driver_version": 580.10}, "may have lost a zero"),
        (with_cards("h100"), {"driver_version": "latest"}, "not a driver's version"),
        (with_cards("h100"), {"mirror": "http://example.org"}, "set slurm_nvidia_key_sha256"),
    ],
)
def test_a_driver_that_would_not_work_is_refused(found, options, message):
    assert message in refusal(driver, found=found, **options)


def test_the_driver_needs_nvidias_licence():
    assert "add nvidia to this list" in refusal(plan, slurm_nvidia_driver_version=580)


@pytest.mark.parametrize("wishes", [{}, {"driver_version": 550}])
def test_someone_elses_driver_stays_and_is_held(wishes):
    made = driver(with_cards("h100", secure_boot_rejects=True, **WORKING), in_service=["n1"], **wishes)
    assert (made["install"], made["must_hold"]) == (None, True)


@pytest.mark.parametrize(("is_unheld", "is_updated"), [(True, True), (True, False), (False, True)])
def test_a_driver_that_is_not_ours_is_named_if_updates_could_move_it(is_unheld, is_updated):
    found = with_cards("h100", is_unheld=is_unheld, **WORKING) | {"driver_version": "550.163.01"}
    made = plan(probes={"n1": found | {"system": {"has_unattended_upgrades": is_updated}}})
    assert ("an unattended upgrade may replace it" in made["warnings"]) == (is_unheld and is_updated)
    assert made["hosts"]["n1"]["driver"]["must_hold"] is False


@pytest.mark.parametrize(
    ("system", "version", "packages"),
    [
        (
            "ubuntu24.04",
            570,
            "nvidia-dkms-570-open libnvidia-compute-570 nvidia-utils-570 nvidia-compute-utils-570 "
            "nvidia-fabricmanager-570",
        ),
        ("rocky9.6", 535, "kmod-nvidia-open-dkms nvidia-driver-cuda nvidia-fabric-manager"),
        ("ubuntu26.04", 595, "nvidia-dkms-open libnvidia-compute nvidia-fabricmanager"),
    ],
)
def test_each_branch_has_its_own_names(system, version, packages):
    found = with_cards("h100", has_switches=True)
    assert chosen(found, system, driver_version=version) == f"nvidia {version}: {packages}"


def test_a_version_replaces_the_driver_of_a_drained_node():
    assert chosen(with_cards("h100", **WORKING), driver_version=590).startswith("nvidia 590")


def test_no_driver_is_replaced_while_the_controller_cannot_tell_of_jobs():
    silent = {"in_service": None, "record": host_record.dump({"n1": host_record.KnownHost()})}
    probes = {"head": {"controller": silent}, "n1": with_cards("h100", **WORKING)}
    assert "node in service" in refusal(plan, probes=probes, slurm_nvidia_driver_version=590, **LICENSED)


def test_our_driver_does_not_follow_a_new_mirror_and_is_finished_if_half_installed():
    found = with_cards("h100", has_smi=True, **OURS)
    assert chosen(found, mirror="https://example.org").startswith("debian 550")


def test_a_node_that_declares_no_gpus_gets_no_driver():
    assert driver(with_cards("c2050"), hosts={"n1": {"slurm_gpus": []}}) is None


def test_a_repository_that_the_site_has_set_up_is_not_added_again():
    found = with_cards("b200", other_repositories=["https://example.org/debian13/x86_64"])
    assert driver(found, mirror="https://example.org/")["install"]["repository"] is None


@pytest.mark.parametrize(
    ("direct", "proxy"), [([".example.org"], None), (["ample.org"], "http://192.0.2.9:3128")]
)
def test_the_mirror_is_reached_through_the_proxy_unless_it_is_exempt(direct, proxy):
    hosts = {"n1": {"slurm_proxy": "http://192.0.2.9:3128/", "slurm_no_proxy": direct}}
    made = driver(with_cards("b200"), hosts=hosts, mirror="https://repos.example.org")
    assert made["install"]["repository"]["proxy"] == proxy


def test_a_due_reboot_is_reported_even_for_declared_devices():
    probes = {"n1": with_cards("h100", reboot_reason="nouveau holds the cards")}
    message = refusal(plan, stage="cluster", probes=probes, slurm_gpus=[{"File": "/dev/nvidia0"}])
    assert "GPUs (n1): a reboot is due: nouveau holds the cards" in message


@pytest.mark.parametrize(
    ("variables", "rejects"),
    [
        ({}, False),
        ({"SecureBoot": b"\0"}, False),
        ({"SecureBoot": b"\1"}, True),
        ({"SecureBoot": b"\1", "MokListRT": b"another key"}, True),
        ({"SecureBoot": b"\1", "MokListRT": b"header, the key, trailer"}, False),
        ({"SecureBoot": b"\1", "MokSBStateRT": b"\1"}, False),
    ],
)
def test_secure_boot_rejects_only_a_key_that_is_not_enrolled(tmp_path, variables, rejects):
    (tmp_path / "efivars").mkdir()
    (tmp_path / "mok.pub").write_bytes(b"the key")
    for name, value in variables.items():
        (tmp_path / f"efivars/{name}-8be4df61").write_bytes(b"\6\0\0\0" + value)
    assert secure_boot_rejects(tmp_path, tmp_path / "mok.pub") is rejects


@pytest.mark.parametrize(
    ("system", "version", "is_b200", "last", "companions"),
    [
        ("debian13", "595", False, "nvidia-fabricmanager", []),
        ("debian13", "595", True, "nvidia-fabricmanager", ["nvlsm", "infiniband-diags"]),
        ("debian13", "620", False, "libnvidia-fmdrv1", ["nvidia-fabricmanager-direct"]),
        (
            "rocky9.4",
            "620",
            True,
            "libnvidia-fmdrv",
            ["nvidia-fabricmanager-direct", "nvlsm", "infiniband-diags"],
        ),
    ],
)
def test_a_board_with_nvswitch_gets_fabric_manager(system, version, is_b200, last, companions):
    probes = on_system(system, {"n1": with_cards("b200", has_switches=True, has_switch_bridge=is_b200)})
    for probe in probes.values():
        probe["system"]["has_epel"] = True
    install = plan(probes=probes, slurm_nvidia_driver_version=version, **LICENSED)["hosts"]["n1"]["driver"][
        "install"
    ]
    assert (install["packages"][-1], install["companions"]) == (last, companions)


def test_a_driver_that_is_not_ours_gets_the_unit_and_a_word_on_fabric_manager():
    working = with_cards("h100", installed="570.1", has_switches=True) | {"driver_version": "570.1"}
    made = plan(probes={"n1": working, "n2": with_cards("h100", installed="570.1")})
    assert (made["hosts"]["n1"]["driver"]["install"], made["hosts"]["n2"]["driver"]) == (None, None)
    assert "(n1): the board has NVSwitch, so CUDA needs Fabric Manager" in made["warnings"]
