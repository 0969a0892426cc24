"""Job mail."""

from __future__ import annotations

from typing import Literal, TypedDict


class Relay(TypedDict):
    host: str
    port: int
    tls: Literal["always", "if offered", "never"]


class MailSettings(TypedDict):
    format: int
    relay: Relay
    # If it is empty, slurm at this host's name.
    sender: str
    # The site's CA certificates, beside the system's.
    certificates: str | None
