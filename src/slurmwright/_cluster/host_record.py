"""The controller's record of each host, which stands in for hosts that a run does not see."""

import json
from dataclasses import asdict, dataclass

from slurmwright._base.values import BadValue
from slurmwright._slurm.hardware import Hardware

PATH = "/var/lib/slurmwright/hosts.json"
FORMAT = 4


@dataclass(frozen=True)
class KnownHost:
    address: str | None = None
    hardware: Hardware | None = None
    # Taken out by remove_node.yml.
    is_removed: bool = False
    # Which machine it is. Format 2 lacks this.
    identity: str | None = None


Record = dict[str, KnownHost]


def dump(record: Record) -> str:
    hosts = {name: asdict(host) for name, host in record.items()}
    return json.dumps({"format": FORMAT, "hosts": hosts}, indent=1, sort_keys=True) + "\n"


def load(text: str | None) -> Record:
    if text is None:
        return {}
    try:
        data = json.loads(text)
        version = data["format"]
        if version in (2, 3, FORMAT):
            return {
                name: KnownHost(
                    host["address"],
                    host["hardware"] and Hardware.from_data(host["hardware"]),
                    host["is_removed"],
                    host["identity"] if version > 2 else None,
                )
                for name, host in data["hosts"].items()
            }
    except (ValueError, KeyError, TypeError, AttributeError):
        raise BadValue(
            "the record is damaged",
            "Restore it, or move it away and run with every node reachable and no --limit.",
        ) from None
    raise BadValue(
        f"the record has format {version}, and this release reads 2 to {FORMAT}", "Update Slurmwright."
    )
