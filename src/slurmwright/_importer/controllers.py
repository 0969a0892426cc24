"""The controllers of slurm.conf, in the new spelling or the old."""

import re

from slurmwright._cluster.members import LOCALHOST, is_host_name, short_name
from slurmwright._importer.notes import Kind, Notes
from slurmwright._importer.source import Statement, fault

KEYS = ("slurmctldhost", "controlmachine", "controladdr", "backupcontroller", "backupaddr")


def read_controllers(
    statements: list[Statement], nodes: list[str], file: str, notes: Notes
) -> dict[str, str]:
    """Each one's name in the inventory, and its address, which may be empty. The primary is first."""
    old = {each.key.lower(): each.value for each in statements if each.key.lower() in KEYS[1:]}
    listed = [each.value for each in statements if each.key.lower() == "slurmctldhost"]
    if listed and old:
        notes.add(Kind.DROPPED, "ControlMachine and its kin, which Slurm ignores beside SlurmctldHost")
    elif "controlmachine" in old:
        notes.add(Kind.TRANSLATED, "ControlMachine and its kin to the group slurm_controller")
        listed = [
            f"{old[name]}({old.get(address, '')})" for name, address in (KEYS[1:3], KEYS[3:]) if name in old
        ]
    if not listed:
        raise fault(f"{file}:1", "it names no controller", "Add SlurmctldHost=NAME, or name the main file.")
    controllers: dict[str, str] = {}
    for text in listed:
        names, _, address = text.removesuffix(")").partition("(")
        name, *others = names.split(",")
        if others:
            notes.add(
                Kind.LEFT, f"{', '.join(others)} may stand in for the controller {name}, and was not copied"
            )
        if address and not re.fullmatch(r"[A-Za-z0-9_.:-]+", address):
            notes.add(Kind.LEFT, f"the address {address} of {name} is not one, and was not copied")
            address = ""
        controllers.setdefault(_inventory_name(name, nodes, notes), address)
    if any(list(controllers.values())[1:]):
        notes.add(
            Kind.LEFT, "a backup controller's address is only its ansible_host. Set slurm_network for it"
        )
    return controllers


def _inventory_name(name: str, nodes: list[str], notes: Notes) -> str:
    if nodes == [LOCALHOST]:
        notes.add(
            Kind.LEFT,
            "the host is localhost, so run Ansible on it. Or set ansible_host, and drop ansible_connection",
        )
        return LOCALHOST
    twins = [node for node in nodes if name.lower() in (node.lower(), short_name(node).lower())]
    if name in nodes or (is_host_name(name) and len(twins) != 1):
        return name
    if twins:
        return twins[0]
    chosen = nodes[0] if len(nodes) == 1 else "controller"
    notes.add(Kind.LEFT, f"the controller is called {name}, and now {chosen}. Put its real hostname there")
    return chosen
