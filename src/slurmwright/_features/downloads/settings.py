"""How the hosts reach the outside: mirrors, a proxy, the site's certificates and the accepted licences."""

import functools
import re
import ssl
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from slurmwright._base import values
from slurmwright._base.faults import Report, did_you_mean
from slurmwright._base.inventory import Variables, words, words_like

LICENSES = {"nvidia": "NVIDIA's licence terms", "intel": "the Intel Simplified Software License"}
CA_BUNDLE = "/etc/slurmwright/ca-bundle.pem"
_ADDRESS = re.compile(r"https?://[A-Za-z0-9\[][A-Za-z0-9_.:\[\]-]*(/[A-Za-z0-9_.~%+@=/-]*)?")
_CERTIFICATE = re.compile(rb"(?s)-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----")


@dataclass(frozen=True)
class Downloads:
    accepted_licenses: list[str]
    conda_channel: str
    pip_index: str | None
    pip_wheels: str | None
    proxy: str | None
    no_proxy: list[str]
    certificates: str | None

    @property
    def environment(self) -> dict[str, str]:
        """What tells curl, git, pip and conda of the proxy and the certificates."""
        found = {}
        if self.proxy:
            direct = ",".join(["localhost", "127.0.0.1", *self.no_proxy])
            found = {"http_proxy": self.proxy, "https_proxy": self.proxy, "no_proxy": direct}
            found |= {name.upper(): value for name, value in found.items()}
        if self.certificates:
            names = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO")
            found |= dict.fromkeys(names, CA_BUNDLE)
        return found

    def proxy_for(self, address: str) -> str | None:
        server = f".{urlsplit(address).hostname}"
        is_direct = any(
            server.endswith(f".{name.lstrip('*.').lower()}") for name in ["localhost", *self.no_proxy]
        )
        return None if is_direct else self.proxy


def read_downloads(variables: Variables) -> Downloads:
    setting = variables.of_cluster
    return Downloads(
        accepted_licenses=setting("slurm_accept_licenses", _licenses, []),
        conda_channel=setting("slurm_conda_mirror", _channel, "conda-forge"),
        pip_index=setting("slurm_pip_index", _verified_url, None),
        pip_wheels=setting("slurm_pip_wheels", values.path, None),
        proxy=setting("slurm_proxy", url, None),
        no_proxy=setting("slurm_no_proxy", _host_names, []),
        certificates=setting(
            "slurm_ca_bundle", lambda value: read_certificates(values.one_line(value)), None
        ),
    )


def url(value: Any) -> str:
    # The messages show no part of the value, which may hold a password.
    address = values.one_line(value).rstrip("/")
    if re.match(r"(\w+://)?[^/]*@", address):
        raise values.BadValue(
            "the address holds a user name or password, which every user could read on the hosts",
            "Let the server admit the cluster's hosts by their addresses.",
        )
    if not (_ADDRESS.fullmatch(address) and _has_server(address)):
        raise values.BadValue("it is not a web address", "Write it like https://host.example.org:8443/path.")
    return address


def _has_server(address: str) -> bool:
    try:
        return urlsplit(address).port != 0
    except ValueError:
        return False


def sha256(value: Any) -> str:
    checksum = values.one_line(value).lower().removeprefix("sha256:")
    if not re.fullmatch(r"[0-9a-f]{64}", checksum):
        raise values.BadValue(
            "it is not a SHA-256 checksum", "Paste the 64 characters that sha256sum prints."
        )
    return checksum


def check_mirror(name: str, address: str | None, key_sha256: str | None, report: Report) -> None:
    """For the variables NAME_mirror and NAME_key_sha256."""
    if address and address.startswith("http:") and not key_sha256:
        cause = "over plain http, anyone on the way could swap the signing key"
        report.refuse(f"{name}_mirror", cause, f"Use https, or set {name}_key_sha256.")


def _channel(value: Any) -> str:
    location = values.one_line(value).removeprefix("file://")
    return (
        f"file://{values.path(location).rstrip('/')}" if location.startswith("/") else _verified_url(location)
    )


def _verified_url(value: Any) -> str:
    """For a server whose packages carry no signature."""
    address = url(value)
    if address.startswith("http:") and not is_loopback(urlsplit(address).hostname or ""):
        fix = "Use https, with slurm_ca_bundle if the CA is your own, or a folder on the hosts."
        raise values.BadValue("over plain http, anyone on the way could swap a package", fix)
    return address


def is_loopback(host: str) -> bool:
    return bool(re.fullmatch(r"localhost|127(\.[0-9]+){3}|::1", host))


def _licenses(value: Any) -> list[str]:
    if isinstance(value, bool):
        raise values.BadValue("it takes the names of the licences", f"Write [{', '.join(LICENSES)}].")
    names = [word.lower() for word in words(value)]
    for name in names:
        if name not in LICENSES:
            fix = f"{did_you_mean(name, LICENSES)}List {' or '.join(LICENSES)}, or both."
            raise values.BadValue(f"there is no licence {name!r}", fix)
    return names


def _host_names(value: Any) -> list[str]:
    return words_like(
        value, r"[A-Za-z0-9_.:/*-]+", "a host, domain or network", "Write it like .example.org."
    )


@functools.cache
def read_certificates(path: str) -> str:
    """Only the certificates, so that a private key in the same file goes nowhere."""
    blocks = _CERTIFICATE.findall(values.local_file(path))
    lines = [line.strip() for block in blocks for line in block.decode(errors="replace").splitlines()]
    text = "".join(f"{line}\n" for line in lines if line)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except (ssl.SSLError, ValueError, TypeError):
        fix = "Convert a binary one with: openssl x509 -inform der -in FILE -out FILE.pem"
        raise values.BadValue(f"{path} does not hold sound certificates in PEM format", fix) from None
    return text
