#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_sssd
short_description: Set up sssd for an LDAP server
description: New settings are tried on the server before they replace those that work.
options:
  server:
    description: The keys of sssd.conf's domain, and the certificates to trust.
    type: dict
    required: true
  password:
    description: That of the bind DN.
    type: str
  groups:
    description: Those that the server must have.
    type: list
    elements: str
    required: true
  enrolment:
    description: The rosters, as JSON. Their local accounts may be yet to come.
    type: str
    default: ''
  system_bundle:
    description: The system's CA certificates.
    type: str
    required: true
"""

import json
import re
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypedDict

from ansible.module_utils._slurmwright import hand_edits
from ansible.module_utils._slurmwright.daemon import Daemon
from ansible.module_utils._slurmwright.files import write_atomically
from ansible.module_utils._slurmwright.login import sshd
from ansible.module_utils._slurmwright.system import MARKER, Failed, Refused, has_rpm, read_text, run
from ansible.module_utils._slurmwright.typed_dicts.people import LdapServer
from ansible.module_utils._slurmwright.users import ldap, name_services
from ansible.module_utils._slurmwright.users.account_files import Table
from ansible.module_utils._slurmwright.users.people import PLAIN_NAME, is_person
from ansible.module_utils.basic import AnsibleModule

_CERTIFICATES = Path("/etc/slurmwright/directory-ca.pem")
_SSHD = Path("/etc/ssh/sshd_config.d/slurmwright-directory.conf")
_KEYS_COMMAND = "/usr/bin/sss_ssh_authorizedkeys"
_SHARED = "# Local, and the same person in the directory: "
_READY_SECONDS = 30


class Options(TypedDict):
    server: LdapServer
    password: str | None
    groups: list[str]
    enrolment: str
    system_bundle: str


def _sssd_conf(keys: dict[str, str], hidden: Iterable[str] = ("root",), shared: Iterable[str] = ()) -> str:
    # Debian starts the responders from sockets, which fail if they are listed here too.
    lines = [MARKER, "[sssd]", "domains = slurmwright", *["services = nss, pam, ssh"] * has_rpm(), "[nss]"]
    lines += ["memcache_timeout = 60", "filter_groups = root, slurm, munge"]
    lines += [f"filter_users = {', '.join(sorted(hidden))}", _SHARED + " ".join(sorted(shared))]
    return "\n".join(
        [*lines, "[domain/slurmwright]", *(f"{key} = {value}" for key, value in keys.items()), ""]
    )


def _local_names(module: AnsibleModule[Options], keys: dict[str, str]) -> tuple[set[str], set[str]]:
    """Those that sssd must not know, or a namesake's key or password would open the local account.

    And those that are the directory's own too, with the same uid.
    """
    rows = (row for row in Table("passwd").rows.values() if len(row) == 7 and row[2].isdecimal())
    local = {row[0]: int(row[2]) for row in rows if not row[6].endswith(("/nologin", "/false"))}
    local |= json.loads(module.params["enrolment"])["uids"] if module.params["enrolment"] else {}
    local = {name: uid for name, uid in local.items() if PLAIN_NAME.fullmatch(name)}
    people = [name for name, uid in local.items() if is_person(uid)]
    name_key, uid_key = keys.get("ldap_user_name", "uid"), keys.get("ldap_user_uid_number", "uidNumber")
    try:
        known = ldap.search_any(keys, "user", [f"{name_key}={name}" for name in people])
        same = [f"&({name_key}={name})({uid_key}={local[name]})" for name in known if name in local]
        shared = set(ldap.search_any(keys, "user", same))
        if namesakes := sorted(set(known).intersection(local) - shared):
            module.warn(
                f"slurm_directory: it has other people named {', '.join(namesakes[:20])}, who stay out."
            )
    except Failed:
        shared = set("".join(re.findall(rf"(?m)^{_SHARED}(.*)", read_text(ldap.SSSD_CONF) or "")).split())
    return {"root", "slurm", "munge", *local} - shared, shared


@contextmanager
def _trusting(keys: dict[str, str], certificates: str | None) -> Iterator[dict[str, str]]:
    """The keys for a search, before the certificates are in their place."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.write(certificates or "")
        file.flush()
        yield keys | {"ldap_tls_cacert": file.name} if certificates else keys


def _try_settings(trial: dict[str, str], groups: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        try:
            name = trial.get("ldap_group_name", "cn")
            lacking = [
                group for group in groups if group not in ldap.search(trial, "group", f"{name}={group}")
            ]
        except Failed as failure:
            fix = "Check uri, base, bind_dn and bind_password, and that ca_file vouches for that name."
            raise Refused(
                f"{trial['ldap_uri']} cannot be searched: {failure.complaint}\n  Fix: {fix}"
            ) from None
        if lacking:
            fix = "Check the name and its letter case, base, and that bind_dn may read the group."
            raise Refused(f"{trial['ldap_uri']} has no POSIX group {', '.join(lacking)}.\n  Fix: {fix}")
        write_atomically(draft := Path(folder, "sssd.conf"), _sssd_conf(trial).encode(), 0o600)
        try:
            run("sssctl", "config-check", f"--config={draft}")
        except Failed as failure:
            # It also fails for want of a conf.d beside the file.
            if "Issues identified by validators: 0" not in failure.out:
                raise Refused(f"sssd objects to its settings: {' '.join(failure.out.split())}") from None


def _start(groups: list[str], must_restart: bool, check_mode: bool) -> list[str]:
    daemon = Daemon("sssd")
    steps = daemon.steps_to_run([str(ldap.SSSD_CONF), str(_CERTIFICATES)], must_restart)
    if "restart" in steps and not check_mode:
        daemon.take(steps)
        deadline = time.monotonic() + _READY_SECONDS
        while len(name_services.entries("group", groups)) < len(groups):
            if time.monotonic() > deadline:
                raise Refused(
                    f"sssd does not find {', '.join(groups)}. Fix: See journalctl -u sssd and /var/log/sssd/."
                )
            time.sleep(0.5)
    elif not check_mode:
        daemon.take(steps)
    return [f"sssd: {', '.join(steps)}"] * bool(steps)


def _select_profile(check_mode: bool) -> list[str]:
    """On Debian, the packages edit nsswitch.conf and PAM themselves."""
    if not has_rpm() or "sss" in name_services.configured():
        return []
    if not check_mode:
        try:
            features = run("authselect", "current", "--raw").split()[1:]
            run("authselect", "select", "sssd", *features)
        except Failed as failure:
            fix = "Save your own changes to PAM, and run authselect select sssd --force there."
            raise Refused(
                f"authselect does not manage this host's files: {failure.complaint}\n  Fix: {fix}"
            ) from None
    return ["authselect select sssd"]


def _take_keys_from_directory(module: AnsibleModule[Options]) -> list[str]:
    text = f"{MARKER}\nAuthorizedKeysCommand {_KEYS_COMMAND}\nAuthorizedKeysCommandUser nobody\n"
    if module.check_mode:
        return [f"write {_SSHD}"] * (read_text(_SSHD) != text)
    if is_outdated := read_text(_SSHD) != text:
        run("sshd", "-t")
        write_atomically(_SSHD, text.encode(), 0o644)
    sshd.reload()
    if (command := sshd.settings().get("authorizedkeyscommand")) != _KEYS_COMMAND:
        module.warn(
            f"sshd takes no SSH key from the directory, since its AuthorizedKeysCommand is {command}."
        )
    return [f"write {_SSHD}"] * is_outdated


def _set_up(module: AnsibleModule[Options]) -> list[str]:
    options, server = module.params, module.params["server"]
    certificates = server["certificates"]
    if certificates and server["trusts_system"]:
        certificates += read_text(options["system_bundle"]) or ""
    keys = server["keys"] | {
        "ldap_tls_cacert": str(_CERTIFICATES) if certificates else options["system_bundle"]
    }
    keys |= {ldap.PASSWORD_KEY: options["password"]} if options["password"] else {}
    files = {_CERTIFICATES: certificates} if certificates else {}
    with _trusting(keys, certificates) as trial:
        files[ldap.SSSD_CONF] = _sssd_conf(keys, *_local_names(module, trial))
        outdated = [path for path, text in files.items() if read_text(path) != text]
        # A new local account alone needs no server.
        domain = (read_text(ldap.SSSD_CONF) or "").partition("[domain/")[2]
        is_new = _CERTIFICATES in outdated or domain != files[ldap.SSSD_CONF].partition("[domain/")[2]
        # In check mode, the programs may be yet to come.
        if is_new and (not module.check_mode or all(map(module.get_bin_path, ("ldapsearch", "sssctl")))):
            _try_settings(trial, options["groups"])
    if not module.check_mode:
        hand_edits.keep_unless_ours(*outdated)
        for path in outdated:
            write_atomically(path, files[path].encode(), 0o600 if path == ldap.SSSD_CONF else 0o644)
    done = [f"write {path}" for path in outdated] + _select_profile(module.check_mode)
    return (
        done
        + _start(options["groups"], bool(outdated), module.check_mode)
        + _take_keys_from_directory(module)
    )


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "server": {"type": "dict", "required": True},
            "password": {"type": "str", "no_log": True},
            "groups": {"type": "list", "elements": "str", "required": True},
            "enrolment": {"type": "str", "default": ""},
            "system_bundle": {"type": "str", "required": True},
        },
        supports_check_mode=True,
    )
    try:
        done = _set_up(module)
    except Refused as refusal:
        module.fail_json(msg=f"slurm_directory: {refusal}")
    module.exit_json(changed=bool(done), diff={"prepared": "\n".join(done)})


if __name__ == "__main__":
    main()
