"""Searches the LDAP server of our sssd.conf, for what sssd cannot be asked."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from ansible.module_utils._slurmwright.system import MARKER, Failed, read_text, run

SSSD_CONF = Path("/etc/sssd/sssd.conf")
PASSWORD_KEY = "ldap_default_authtok"
_TOO_MANY = 4
_CONDITIONS_A_CALL = 200


def our_keys() -> dict[str, str]:
    """Empty if the file is the site's own."""
    text = read_text(SSSD_CONF) or ""
    return dict(re.findall(r"(?m)^(\w+) = (.*)$", text)) if text.startswith(MARKER) else {}


def search(keys: Mapping[str, str], kind: str, condition: str) -> list[str]:
    """The names of the entries of this kind, `user` or `group`. It raises Failed if no server answers."""
    own_class, name = {"user": ("posixAccount", "uid"), "group": ("posixGroup", "cn")}[kind]
    name = keys.get(f"ldap_{kind}_name", name)
    bind = ["-D", keys["ldap_default_bind_dn"], "-y", "/dev/stdin"] if PASSWORD_KEY in keys else []
    try:
        found = run(
            *("ldapsearch", "-x", "-LLL", "-H", keys["ldap_uri"], *bind, "-E", "pr=500/noprompt"),
            *["-ZZ"] * keys["ldap_uri"].startswith("ldap://"),
            *("-o", "ldif-wrap=no", "-o", "nettimeout=10"),
            *("-b", keys.get(f"ldap_{kind}_search_base", keys["ldap_search_base"]).partition("?")[0]),
            f"(&(objectClass={keys.get(f'ldap_{kind}_object_class', own_class)})({condition}))",
            name,
            stdin=keys.get(PASSWORD_KEY, ""),
            env={"LDAPTLS_CACERT": keys["ldap_tls_cacert"], "LDAPTLS_REQCERT": "demand"},
        )
    except Failed as failure:
        if failure.status != _TOO_MANY:
            raise
        found = failure.out
    return re.findall(rf"(?mi)^{name}: (.*)$", found)


def search_any(keys: Mapping[str, str], kind: str, conditions: list[str]) -> list[str]:
    batches = (
        conditions[start : start + _CONDITIONS_A_CALL]
        for start in range(0, len(conditions), _CONDITIONS_A_CALL)
    )
    return [
        name for batch in batches for name in search(keys, kind, "|" + "".join(f"({one})" for one in batch))
    ]
