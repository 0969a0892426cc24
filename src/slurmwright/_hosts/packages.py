"""The Debian packages that the optional features need on one host."""

from slurmwright._model.site import Site


def for_features(site: Site, host: str) -> dict[str, list[str]]:
    """Those in `held` are part of Slurm, and must keep its version."""
    held, others = [], []
    if site.accounting and host == site.controller:
        held += ["slurmdbd", "slurm-wlm-mysql-plugin"]
        others += ["mariadb-client", *["mariadb-server"] * site.accounting.has_local_database]
    return {"held": held, "others": others}
