"""Builds sites, probes and plans without Ansible or hosts."""

from dataclasses import replace

import pytest

from slurmwright._base.faults import Refusal, Report
from slurmwright._base.inventory import GROUPS, Inventory
from slurmwright._base.release import Release
from slurmwright._cluster.cluster import build_cluster
from slurmwright._cluster.host_record import KnownHost
from slurmwright._cluster.render_conf import render_files
from slurmwright._cluster.run_options import read_request
from slurmwright._cluster.survey import take_survey
from slurmwright._features.backup.plan import plan_restore
from slurmwright._features.munge.plan.key import plan_rotation
from slurmwright._run.configure import plan_cluster
from slurmwright._run.prepare import plan_followers, plan_hosts
from slurmwright._run.read_site import read_site
from slurmwright._slurm.hardware import Hardware


def inventory(nodes=("n1", "n2"), groups=None, hosts=None, **variables):
    all_groups = {"slurm_controller": ["head"], "slurm_compute": list(nodes)} | (groups or {})
    members = dict.fromkeys(host for group in GROUPS for host in all_groups.get(group, ()))
    return Inventory(all_groups, {host: variables | (hosts or {}).get(host, {}) for host in members})


def hardware(gpus=(), **overrides):
    """`gpus` holds (minor, name) or (minor, name, True) for MIG."""
    cards = [{"minor": gpu[0], "name": gpu[1], "mig": len(gpu) > 2} for gpu in gpus]
    data = {"boards": 1, "sockets": 2, "cores_per_socket": 10, "threads_per_core": 2, "memory_mb": 64_200}
    return data | {"gpus": cards} | overrides


def cluster(version="24.11", detected=None, **options):
    report, release = Report(), Release.parse(version)
    site = read_site(inventory(**options), release, report)
    report.raise_if_refused()
    known = {host: KnownHost(None, Hardware.from_data(detected)) for host in site.nodes} if detected else {}
    built = build_cluster(site, release, known, report)
    report.raise_if_refused()
    return built


def lines(file="slurm.conf", start="", **options):
    text = render_files(cluster(**options))[file]
    return [
        line for line in text.splitlines() if line.startswith(start) and line and not line.startswith("#")
    ]


def refusal(build=cluster, **options):
    with pytest.raises(Refusal) as caught:
        build(**options)
    return str(caught.value)


def people_probe(**on_controller):
    usual = {"now": "2027-01-15T08:00:00", "foreign_users": "", "foreign_groups": "", "is_live": False}
    usual |= {
        "free_ids": " ".join(map(str, range(70000, 70100))),
        "faults": [],
        "namesakes": [],
        "leaving": [],
        "shut_out": [],
    }
    return {
        "record": "",
        "sssd": None,
        "can_follow": False,
        "sample": {},
        "homes": "",
        "controller": usual | on_controller,
    }


def probe(host, number, overrides):
    address = f"192.0.2.{number}"
    found = {
        "system": {
            "id": "debian13",
            "name": "Debian 13",
            "machine": "x86_64",
            "cpus": 8,
            "memory_mb": 8000,
            "has_systemd": True,
            "has_unattended_upgrades": False,
            "has_epel": False,
            "has_selinux": False,
            "has_apparmor": False,
        },
        "clock": {"offset": 0.5, "daemon": None, "is_synchronised": None},
        "network": {
            "hostname": host,
            "addresses": [address],
            "interfaces": {address: "eth0"},
            "default_address": address,
            "unresolved": [],
            "hosts_file": {},
            "hosts_template": None,
            "host_keys": [f"ssh-ed25519 KEY{number}"],
        },
        "slurm": {
            "version": None,
            "packaging": None,
            "prefix": "/usr",
            "config_folder": "/etc/slurm",
            "shared_config": None,
            "other_builds": [],
            "has_left_source": False,
            "lacking_parts": [],
            "has_foreign_config": False,
            "config_files": [],
            "plugins": [],
            "has_nvml_plugin": False,
            "newer_version": None,
            "is_being_swapped": False,
        },
        "nvidia": {"cards": []},
        "software": {"unmounted": None, "missing": [], "shared_from": None, "modules": []},
        "storage": {"silent": [], "ours": {}, "exported": [], "paths": {}, "folders": {}},
        "identity": f"machine of {host}",
        "running_jobs": [],
        "members": {},
        "controllers": [],
        "unlisted_controllers": [],
        "firewall": None,
        "munge_key": None,
        "munged_holds_key": None,
        "settled": {},
        "has_run": [],
        "users": {},
        "groups": {},
        "hardware": hardware(),
        "gpu_error": None,
        "nvidia_devices": [f"/dev/nvidia{minor}" for minor in range(4)],
        "is_rotating_key": False,
        "missing_scripts": [],
        "edited": [],
        "lock_outs": {"dropped": [], "to_lock": [], "locked": []},
        "people": people_probe(),
        "operators": {},
        "has_backup_timer": False,
        "builds": [],
        "sshd_digest": "",
        "controller": {
            "record": None,
            "announced": None,
            "files": {},
            "last_good": {},
            "includes": {},
            "unfinished": None,
            "reservations": [],
            "limits": {},
            "applied": None,
            "departed": {},
            "has_state": False,
            "has_live_state": False,
            "has_database": False,
            "restore": None,
            "jobs": None,
            "nodes_of_shard_jobs": [],
            "drained": {},
            "broken": {},
            "mismatched": [],
            "in_service": [],
        },
    }
    for key, value in overrides.items():
        found[key] = found[key] | value if isinstance(found.get(key), dict) and value else value
    return found


def plan(
    stage="hosts",
    probes=None,
    down=(),
    outside=(),
    check_mode=False,
    run=("site", None),
    site_roles=None,
    later_jobs=None,
    ssh_errors=None,
    **options,
):
    """The plan of a stage, with its warnings under "warnings". `run` is the playbook and its `nodes`.

    `site_roles` makes the Progress of the site's own roles, from the site. `later_jobs` is the queue at the
    run's last look.
    """
    report, given = Report(), inventory(**options)
    site, request = read_site(given, None, report), read_request(*run, given.groups, report)
    report.raise_if_refused()
    results = {
        host: probe(host, number, (probes or {}).get(host, {}))
        for number, host in enumerate(site.members, 1)
        if host not in down and (host not in outside or host == site.controller)
    }
    results |= {host: {"unreachable": True, "msg": text} for host, text in (ssh_errors or {}).items()}
    site, survey = take_survey(site, request, results, set(site.members) - set(outside), report)
    if site_roles:
        survey = replace(survey, site_roles=site_roles(site))
    if later_jobs:
        survey = replace(survey, live=survey.live | {"jobs": later_jobs})
    made = {
        "hosts": lambda: plan_hosts(given, site, survey, report),
        "cluster": lambda: plan_cluster(site, survey, check_mode, report),
        "followers": lambda: plan_followers(site, survey),
        "restore": lambda: plan_restore(site, survey, report),
        "rotation": lambda: plan_rotation(site, survey, report),
    }[stage]()
    return made | {"warnings": "\n".join(report.warnings)}


def built(probes=None, live=None, **options):
    """The probes of a cluster that a run with these options has built. `live` overrides the controller's."""
    made = plan("cluster", probes, **options)
    controller = {
        "record": made["record"]["content"],
        "announced": made["slurmctld"]["announcement"],
        "files": {file["path"].rpartition("/")[2]: file["content"] for file in made["files"]},
        "jobs": "",
        "has_live_state": True,
    }
    head = (probes or {}).get("head", {}) | {"controller": controller | (live or {}), "munge_key": "held"}
    nodes = {name: {"settled": {"health_check": "digest"}} for name in made["health"]}
    return nodes | (probes or {}) | {"head": head}


def job(number, state="RUNNING", nodes="", left="1:00"):
    """A line of the probe's squeue."""
    return f"{number}|ada|{state}|{nodes}|{left}\n"


LICENSED = {"slurm_accept_licenses": ["nvidia", "intel"]}
PCI_IDS = {"k40": "1023", "v100": "1db1", "a100": "20b0", "h100": "2330", "b200": "2901", "c2050": "06d1"}


def with_cards(*cards, **state):
    """A probe's overrides for a host with these cards on its bus and, unless `state` says so, no driver."""
    bare = {
        "cards": [PCI_IDS[card] for card in cards],
        "has_switches": False,
        "has_switch_bridge": False,
        "has_fabric_manager": False,
        "has_smi": bool(state.get("installed")),
        "installed": None,
        "loaded": None,
        "is_from_runfile": False,
        "is_unheld": False,
        "is_prebuilt": False,
        "our_choice": None,
        "has_kernel": True,
        "secure_boot_rejects": False,
        "reboot_reason": None,
        "other_repositories": [],
    }
    return {"nvidia": bare | state}


def with_gpus(*cards, has_plugin=True):
    """A probe's overrides for a node with a driver. A card is (minor, name) or (minor, name, other fields).

    They lie on the bus in this order, and near the first socket.
    """
    usual = {"mig": False, "slices": [], "memory_mb": 40960, "sockets": [0], "fills_sockets": True}
    found = [
        {"minor": minor, "name": name, "bus": f"0000:{bus:02x}:00", **usual, **(other[0] if other else {})}
        for bus, (minor, name, *other) in enumerate(cards, 1)
    ]
    return with_cards(*["a100"] * len(cards), installed="550.1") | {
        "hardware": hardware() | {"gpus": found},
        "slurm": {"has_nvml_plugin": has_plugin},
    }


def on_system(system, probes):
    return {host: probes.get(host, {}) | {"system": {"id": system}} for host in ("head", "n1", "n2")}


EVERYTHING = {
    **dict.fromkeys(["slurm_accounting", "slurm_ssh_adopt", "slurm_manage_login"], True),
    "slurm_storage": {"home": {"served_by": "head", "user_quota": "1G"}},
    "slurm_software": ["all"],
    **LICENSED,
}
