"""Plans MariaDB and slurmdbd on the controller."""

from typing import Any

from slurmwright._base.faults import Report
from slurmwright._base.inventory import CONTROLLER
from slurmwright._base.templating import MARKER, render_template
from slurmwright._base.typed_dicts.accounting import DatabaseServer
from slurmwright._base.typed_dicts.files import ManagedFile
from slurmwright._cluster import system_checks
from slurmwright._cluster.members import short_name
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._features.accounting import settings as accounting
from slurmwright._slurm.keys import Settings

# What Slurm's accounting guide asks for, where the controller can spare it.
_MOST_MEMORY_MB = 4096
_CA_FILE = "/etc/slurmwright/database-ca.pem"


def check_database_stays(site: Site, live: Settings, report: Report) -> None:
    before = live["SlurmctldHost"].partition("(")[0]
    is_local = site.accounting is not None and site.accounting.has_local_database
    is_same = before.lower() in ("localhost", site.controller.lower(), short_name(site.controller).lower())
    if is_local and accounting.has_database(live) and not is_same:
        cause = f"the accounting database is on {before}, and {site.controller} would start an empty one"
        report.refuse(CONTROLLER, cause, f"List {before} first.")


def plan_database(site: Site, survey: Survey) -> dict[str, Any] | None:
    if site.accounting is None:
        return None
    settings = site.accounting.dbd_settings
    server: DatabaseServer = {
        "host": settings["StorageHost"],
        "port": settings["StoragePort"],
        "user": settings["StorageUser"],
        "loc": settings["StorageLoc"],
    }
    certificates = None
    if site.accounting.verifies_server:
        certificates = site.downloads.certificates
        system = system_checks.system_of(survey.probes[site.controller])
        given = settings.get("StorageParameters", "")
        if "ssl_ca" not in given.lower():
            given = f"{given},SSL_CA={_CA_FILE if certificates else system.ca_bundle}".lstrip(",")
        settings = settings | {"StorageParameters": given}
        pairs = (item.partition("=") for item in given.split(",") if item.lower().startswith("ssl_"))
        server["tls"] = " ".join(
            [
                "--ssl-verify-server-cert",
                *(f"--{key.lower().replace('_', '-')}={value}" for key, _, value in pairs),
            ]
        )
    elif not site.accounting.has_local_database:
        server["tls"] = "--skip-ssl-verify-server-cert"
    quarter = survey.probes[site.controller]["system"]["memory_mb"] // 512 * 128
    return {
        "is_local": site.accounting.has_local_database,
        "memory_mb": site.accounting.memory_mb or max(min(quarter, _MOST_MEMORY_MB), 128),
        "is_tuned": site.accounting.has_local_database and site.accounting.tunes_server,
        "user": site.slurm_user,
        "has_given_password": site.accounting.password is not None,
        "server": server,
        "ca_file": ManagedFile(path=_CA_FILE, content=certificates and f"{MARKER}\n{certificates}"),
        "config": render_template("slurmdbd.conf", header=MARKER, settings=settings),
        "port": int(settings["DbdPort"]),
        "log_file": settings.get("LogFile"),
    }
