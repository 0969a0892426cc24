#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_hostbased_ssh
short_description: Let people ssh from a login host to a node with no key or password
description: It sets up sshd's HostbasedAuthentication.
options:
  side:
    description: C(login) knows the nodes and offers its host key. C(node) takes a login host's word for who
      is calling. A host with no side trusts no one.
    type: str
    choices: [login, node]
  hosts:
    description: The other side, each with its names and keys. One given as null keeps the lines that it has.
    type: dict
    required: true
  admins:
    description: The users and groups who may go on using keyboard-interactive logins on a node.
    type: dict
    required: true
"""

import re
from pathlib import Path
from typing import Literal, TypedDict

from ansible.module_utils._slurmwright import hand_edits
from ansible.module_utils._slurmwright.files import diff_entry, write_atomically
from ansible.module_utils._slurmwright.login import sshd
from ansible.module_utils._slurmwright.system import MARKER, Failed, read_text, run
from ansible.module_utils._slurmwright.typed_dicts.login import Admins, TrustedHost
from ansible.module_utils.basic import AnsibleModule

_KNOWN_HOSTS = Path("/etc/ssh/ssh_known_hosts2")
_TRUSTED = Path("/etc/ssh/shosts.equiv")
_CLIENT = Path("/etc/ssh/ssh_config.d/slurmwright.conf")
_SERVER = Path("/etc/ssh/sshd_config.d/slurmwright.conf")
_BLOCK = re.compile(r"(?ms)^# BEGIN Slurmwright\n(.*?)^# END Slurmwright\n")


class Options(TypedDict):
    side: Literal["login", "node"] | None
    hosts: dict[str, TrustedHost | None]
    admins: Admins


def _known_lines(hosts: dict[str, TrustedHost | None]) -> list[str]:
    earlier: dict[str, list[str]] = {}
    for line in "".join(_BLOCK.findall(read_text(_KNOWN_HOSTS) or "")).splitlines():
        earlier.setdefault(line.rpartition(" ")[2], []).append(line)
    lines = []
    for host, seen in hosts.items():
        lines += (
            [f"{','.join(seen['names'])} {key} {host}" for key in seen["keys"]]
            if seen
            else earlier.get(host, [])
        )
    return lines


def _with_block(path: Path, lines: list[str]) -> str:
    rest = _BLOCK.sub("", read_text(path) or "")
    block = "".join(f"{line}\n" for line in ["# BEGIN Slurmwright", *lines, "# END Slurmwright"])
    return block * bool(lines) + rest


def _server_settings(trusts_hosts: bool, admins: Admins) -> str:
    lines = ["HostbasedAuthentication yes"] * trusts_hosts
    if sshd.settings().get("kbdinteractiveauthentication") == "yes":
        users, groups = (
            ",".join(["*", *(f"!{name}" for name in names)])
            for names in (["root", *admins["users"]], admins["groups"])
        )
        lines += [
            "# With this method, sshd asks PAM in a helper process, and the session stays outside the job.",
            f"Match User {users} Group {groups}",
            "    KbdInteractiveAuthentication no",
        ]
    return "".join(f"{line}\n" for line in [MARKER, *lines]) * bool(lines)


def _wanted_files(side: str | None, hosts: dict[str, TrustedHost | None], admins: Admins) -> dict[Path, str]:
    known = _known_lines(hosts)
    names = list(dict.fromkeys(name for line in known for name in line.split()[0].split(",")))
    is_login, is_node = (bool(known) and side == each for each in ("login", "node"))
    client = f"{MARKER}\nEnableSSHKeysign yes\nHost {' '.join(names)}\n    HostbasedAuthentication yes\n"
    return {
        _KNOWN_HOSTS: _with_block(_KNOWN_HOSTS, known),
        _TRUSTED: _with_block(_TRUSTED, names * is_node),
        _CLIENT: client * is_login,
        _SERVER: _server_settings(is_node, admins) if side == "node" else "",
    }


def _put(path: Path, text: str) -> None:
    if text:
        write_atomically(path, text.encode(), 0o644)
    else:
        path.unlink(missing_ok=True)


def _reload_sshd(module: AnsibleModule[Options], old: str | None) -> None:
    try:
        run("sshd", "-t")
    except Failed as failure:
        if old is not None:
            _put(_SERVER, old)
        module.fail_json(msg=f"sshd objects to its configuration, so it was left alone: {failure.complaint}")
    sshd.reload()


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "side": {"choices": ["login", "node"]},
            "hosts": {"type": "dict", "required": True},
            "admins": {"type": "dict", "required": True},
        },
        supports_check_mode=True,
    )
    wanted = _wanted_files(module.params["side"], module.params["hosts"], module.params["admins"])
    outdated = {path: old for path, text in wanted.items() if (old := read_text(path) or "") != text}
    if not module.check_mode:
        hand_edits.keep_unless_ours(*outdated)
        for path in outdated:
            _put(path, wanted[path])
        if _SERVER in outdated or wanted[_SERVER]:
            _reload_sshd(module, outdated.get(_SERVER))
        # Any account but an admin's shows what holds for users.
        if (
            module.params["side"] == "node"
            and sshd.settings("slurm").get("kbdinteractiveauthentication") == "yes"
        ):
            module.fail_json(
                msg="sshd lets users in by keyboard-interactive, which escapes their job's limits.\n"
                f"  Fix: Set KbdInteractiveAuthentication no, or have sshd_config include {_SERVER}."
            )
    diff = [diff_entry(path, old, wanted[path]) for path, old in outdated.items()]
    module.exit_json(changed=bool(diff), diff=diff)


if __name__ == "__main__":
    main()
