"""A site's own packages of Slurm, in place of the system's."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from slurmwright._base import release, values
from slurmwright._base.faults import Report
from slurmwright._base.fields import Fields, read_fields
from slurmwright._base.inventory import Variables, structure, words_like
from slurmwright._base.release import Release
from slurmwright._features.downloads import settings as downloads
from slurmwright._features.tarballs import settings as tarballs
from slurmwright._features.tarballs.settings import SlurmTarball

_SETTING = "slurm_repository"
_KEY = re.compile(r"(?s)-----BEGIN PGP PUBLIC KEY BLOCK-----.*?-----END PGP PUBLIC KEY BLOCK-----")


@dataclass(frozen=True)
class Repository:
    release: Release
    # With apt: "debian" or "smd". With dnf, "ohpc" stands for OpenHPC's, and any other for the usual ones.
    names: str
    # None if the hosts already have the repository.
    url: str | None
    # The signing key's text. Empty if nothing is signed.
    key: str
    suite: str
    components: list[str]
    # With slurm_build, each host has the repository in a folder of its own, and `url` is None.
    tarball: SlurmTarball | None = None

    @property
    def setting(self) -> str:
        return tarballs.SETTING if self.tarball else _SETTING


def _release(value: Any) -> Release:
    try:
        found = Release.parse(values.one_line(value))
    except ValueError as error:
        raise values.BadValue(str(error), 'Write it in quotes, like "25.05".') from None
    if found not in release.KNOWN:
        known = ", ".join(map(str, release.KNOWN))
        raise values.BadValue(f"Slurm {found} is not supported", f"Use one of {known}.")
    return found


def _names(value: Any) -> str:
    word = values.one_line(value).lower().removeprefix("slurm-")
    return values.like(word, "debian|smd|ohpc", "a set of names", "Write smd for slurm-smd, ohpc, or debian.")


def _url(value: Any) -> str:
    text = values.one_line(value)
    folder = text.removeprefix("file://") if text.startswith(("file://", "/")) else None
    return f"file://{values.path(folder).rstrip('/')}" if folder else downloads.url(text)


def _key(value: Any) -> str:
    if values.is_off(value):
        return ""
    path = Path(values.one_line(value)).expanduser()
    found = _KEY.findall("\n".join(values.local_file(path).decode(errors="replace").splitlines()))
    if not found:
        raise values.BadValue(f"{path} holds no public key as text", "Make one with gpg --export --armor.")
    return "".join(f"{block}\n" for block in found)


def _parts(value: Any) -> list[str]:
    return words_like(
        value, r"[A-Za-z0-9./][A-Za-z0-9._/+-]*", "a part of a repository", "Write it as apt does."
    )


_FIELDS: Fields = {
    "version": _release,
    "names": _names,
    "url": _url,
    "key": _key,
    "suite": _parts,
    "components": _parts,
}


def read_repository(variables: Variables, report: Report) -> Repository | None:
    own, tarball = _read_own(variables, report), tarballs.read_build(variables, report)
    if own and tarball:
        report.refuse(tarballs.SETTING, f"{_SETTING} is set too, and Slurm comes from one place", "Keep one.")
    return Repository(Release.parse(tarball.version), "smd", None, "", "./", [], tarball) if tarball else own


def _read_own(variables: Variables, report: Report) -> Repository | None:
    faults = report.fault_count
    given = read_fields(_SETTING, variables.of_cluster(_SETTING, structure, None), _FIELDS, report)
    if not given or report.fault_count > faults:
        return None
    url, suites = given.get("url"), given.get("suite", ["./"])
    if "version" not in given:
        report.refuse(_SETTING, "the checks need to know which Slurm it holds", 'Add version: "25.05".')
        return None
    if url and "key" not in given:
        report.refuse(_SETTING, "it has no key", "Name its public key's file, or write key: false.")
    elif url and url.startswith("http:") and not given["key"]:
        cause = "with no key and over plain http, anyone on the way could swap the packages"
        report.refuse(_SETTING, cause, "Sign the repository, or use https.")
    elif not url and (idle := sorted(given.keys() & {"key", "suite", "components"})):
        report.refuse(_SETTING, f"{idle[0]} does nothing without url", "Add url, or remove it.")
    is_flat = "".join(suites).endswith("/")
    if len(suites) != 1 or (is_flat and "components" in given):
        fix = "Write one suite with its components, or neither for a flat repository."
        report.refuse(f"{_SETTING}.suite", "apt would not take this", fix)
    components = given.get("components", [] if is_flat else ["main"])
    return Repository(
        given["version"], given.get("names", "debian"), url, given.get("key", ""), "".join(suites), components
    )
