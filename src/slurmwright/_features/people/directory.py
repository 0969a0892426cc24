"""The site's directory: which groups are the cluster's people, and how to reach a plain LDAP server."""

import re
from dataclasses import dataclass, field
from typing import Any

from slurmwright._base import values
from slurmwright._base.fields import Fields, read_fields
from slurmwright._base.inventory import Variables, mapping, words_like
from slurmwright._base.values import BadValue
from slurmwright._features.accounting.associations import login_names
from slurmwright._features.downloads.settings import read_certificates

_SETTING = "slurm_directory"
_DEFAULT_KEYS = {
    "id_provider": "ldap",
    "access_provider": "ldap",
    "ldap_access_order": "expire",
    "ldap_account_expire_policy": "shadow",
    # A key that is withdrawn, or a group that is lost, counts within minutes.
    "entry_cache_timeout": "300",
}
_OWN_KEYS = (
    r"id_provider|ignore_group_members|ldap_(uri|search_base|default_\w+)"
    r"|ldap_(tls_cacert\w*|tls_reqcert|id_use_start_tls|auth_disable_tls\w*)"
)


@dataclass(frozen=True)
class Directory:
    groups: list[str]
    # Of sssd.conf's domain. Empty if the site has joined the hosts itself.
    keys: dict[str, str]
    certificates: str | None
    password: str | None = field(repr=False)


def _uri(value: Any) -> str:
    if "@" in str(value):
        raise BadValue("it holds a user name or password", "Use bind_dn and bind_password.")
    fix = "Write it like ldaps://ldap.example.org. With ldap://, STARTTLS is required."
    uris = words_like(value, r"ldaps?://[A-Za-z0-9\[][A-Za-z0-9_.:\[\]-]*/?", "an LDAP server's address", fix)
    if len({uri.partition(":")[0] for uri in uris}) != 1:
        raise BadValue("the servers must all be ldaps:// or all ldap://", fix)
    return ",".join(uris)


def _dn(value: Any) -> str:
    return values.like(
        values.one_line(value), r".*[=@].*", "a DN", "Write it like dc=example,dc=org, in quotes."
    )


def _sssd_keys(value: Any) -> dict[str, str]:
    found = {}
    for typed, given in mapping(value).items():
        key = values.like(str(typed).lower(), r"[a-z][a-z0-9_]*", "a key of sssd.conf", "See sssd-ldap(5).")
        if re.fullmatch(_OWN_KEYS, key):
            raise BadValue(
                f"{key} is Slurmwright's to set",
                "Use the other fields, or set sssd up yourself and leave uri out.",
            )
        found[key] = (
            "" if given is None else str(given).lower() if isinstance(given, bool) else values.one_line(given)
        )
    return found


_FIELDS: Fields = {
    "groups": login_names,
    "uri": _uri,
    "base": _dn,
    "bind_dn": _dn,
    "bind_password": values.secret,
    "ca_file": lambda value: read_certificates(values.one_line(value)),
    "sssd": _sssd_keys,
}


def _whole_values(value: Any) -> dict[Any, Any]:
    """Inside braces, YAML makes a key of what follows a comma. That may be a part of the password."""
    given = mapping(value)
    if any(own is None and str(key).lower() not in _FIELDS for key, own in given.items()):
        raise BadValue(
            "YAML has cut a value at a comma", 'Put it in quotes, as in base: "dc=example,dc=org".'
        )
    return given


def read_directory(variables: Variables) -> Directory | None:
    report, faults = variables.report, variables.report.fault_count
    fields = read_fields(_SETTING, variables.of_cluster(_SETTING, _whole_values, {}), _FIELDS, report)
    if not fields or report.fault_count > faults:
        return None
    groups = fields.pop("groups", [])
    if not groups:
        report.refuse(_SETTING, "it names no group, so nobody could log in", "Add groups: [NAME].")
    if fields and not fields.keys() >= {"uri", "base"}:
        fix = "Give both. For hosts that are joined to AD or FreeIPA, give only groups."
        report.refuse(_SETTING, "an LDAP server needs uri and base", fix)
    if ("bind_dn" in fields) != ("bind_password" in fields):
        report.refuse(_SETTING, "bind_dn and bind_password go together", "Give both, or neither.")
    keys = {
        **_DEFAULT_KEYS,
        "ldap_uri": fields.get("uri"),
        "ldap_search_base": fields.get("base"),
        "ldap_default_bind_dn": fields.get("bind_dn"),
        "ldap_id_use_start_tls": str(fields.get("uri", "").startswith("ldap://")).lower(),
        "ldap_tls_reqcert": "demand",
        **fields.get("sssd", {}),
    }
    own = {key: value for key, value in keys.items() if value and "uri" in fields}
    return Directory(groups, own, fields.get("ca_file"), fields.get("bind_password"))
