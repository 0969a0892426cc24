"""Plans the mirrors and certificates that every host downloads with."""

from typing import Any

from slurmwright._cluster.feature import Feature
from slurmwright._cluster.site import Site
from slurmwright._features.downloads.settings import CA_BUNDLE


def _plan_downloads(site: Site) -> dict[str, Any]:
    downloads = site.downloads
    pip = {
        "index-url": downloads.pip_index,
        "find-links": downloads.pip_wheels,
        "cert": CA_BUNDLE if downloads.certificates else None,
    }
    return {
        "ca_bundle": CA_BUNDLE,
        "certificates": downloads.certificates,
        "pip": {key: value for key, value in pip.items() if value},
        "environment": downloads.environment,
    }


FEATURE = Feature(
    plan=lambda run: {"downloads": _plan_downloads(run.site)},
    packages=lambda run, host: ["ca-certificates"] if run.site.downloads.certificates else [],
)
