#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_firewall
short_description: Open ports to the cluster's members in ufw or firewalld
description:
  - Does nothing if neither is on. The site's own rules stay.
  - The collections' modules take one rule a call, and cannot take a removed node's away.
options:
  ports:
    description: For C(tcp) and C(udp), ports and ranges. C(ephemeral) is the range that the kernel hands out.
    type: dict
    required: true
  members:
    description: The members' addresses and networks.
    type: list
    elements: str
    required: true
"""

import ipaddress
import re
from pathlib import Path
from typing import TypedDict

from ansible.module_utils._slurmwright import firewall
from ansible.module_utils._slurmwright.files import diff_entry, write_together
from ansible.module_utils._slurmwright.firewall import NAME, Ranges
from ansible.module_utils._slurmwright.system import Failed, read_text, run
from ansible.module_utils.basic import AnsibleModule

# The files that the host is to have, and the commands that bring the running firewall up to them.
_Plan = tuple[dict[Path, str], list[list[str]]]


class Options(TypedDict):
    ports: dict[str, list[str]]
    members: list[str]


def _plan_ufw(ranges: Ranges, members: list[str]) -> _Plan:
    listing = run("ufw", "show", "added")
    admitted = re.findall(rf"(?m)^ufw allow from (\S+) to any app {NAME}\b", listing)
    wanted = members if ranges else []

    def rule(source: str) -> list[str]:
        return ["allow", "from", source, "to", "any", "app", NAME]

    # Each rule holds the ports that the profile had when it was made.
    held = re.findall(
        rf"(?m)^### tuple ### allow (\w+) (\S+) .* {NAME} ", read_text("/etc/ufw/user.rules") or ""
    )
    profile = firewall.ufw_profile(ranges)
    is_behind = set(held) != firewall.ufw_ports(ranges).items()
    # Over SSH, the update does not reload by itself.
    commands = [["ufw", "app", "update", NAME], ["ufw", "reload"]] * bool(admitted and ranges and is_behind)
    # The new before the old, so that no member is shut out in between.
    commands += [["ufw", *rule(source)] for source in wanted if source not in admitted]
    commands += [["ufw", "delete", *rule(source)] for source in admitted if source not in wanted]
    return {Path("/etc/ufw/applications.d", NAME): profile} if ranges else {}, commands


def _plan_firewalld(ranges: Ranges, networks: list[str]) -> _Plan:
    # It takes no two entries that overlap, so a network that grows would shut members out for a moment.
    members = [str(address) for network in networks for address in ipaddress.ip_network(network)]
    texts = firewall.firewalld_files(ranges, members)
    files = {Path("/etc/firewalld", folder, f"{NAME}.xml"): text for folder, text in texts.items()}
    try:
        live_ports = set(re.findall(r"([0-9-]+)/(tcp|udp)", run("firewall-cmd", f"--info-service={NAME}")))
        admitted = run("firewall-cmd", f"--ipset={NAME}", "--get-entries").split()
        has_rule = NAME in run("firewall-cmd", f"--policy={NAME}", "--list-rich-rules")
    except Failed:
        # It has not read our files yet.
        has_rule = False
    if not has_rule or live_ports != set(firewall.firewalld_ports(ranges)):
        return files, [["firewall-cmd", "--reload"]]
    # A reload would drop the rules that the site has not made permanent, so a new member takes none.
    changes = (
        [f"--remove-entry={entry}" for entry in admitted if entry not in members],
        [f"--add-entry={entry}" for entry in members if entry not in admitted],
    )
    return files, [["firewall-cmd", f"--ipset={NAME}", *options] for options in changes if options]


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "ports": {"type": "dict", "required": True},
            "members": {"type": "list", "elements": "str", "required": True},
        },
        supports_check_mode=True,
    )
    kind = firewall.active()
    if kind is None:
        module.exit_json(changed=False)
    ephemeral = read_text("/proc/sys/net/ipv4/ip_local_port_range") or "32768 60999"
    plan = _plan_ufw if kind == "ufw" else _plan_firewalld
    files, commands = plan(firewall.merged(module.params["ports"], ephemeral), module.params["members"])
    outdated = {path: old for path, text in files.items() if (old := read_text(path)) != text}
    if not module.check_mode:
        write_together({path: files[path] for path in outdated})
        for command in commands:
            run(*command, timeout=180)
    diff = [diff_entry(path, old, files[path]) for path, old in outdated.items()]
    diff += [{"prepared": " ".join(command)} for command in commands]
    module.exit_json(changed=bool(diff), diff=diff)


if __name__ == "__main__":
    main()
