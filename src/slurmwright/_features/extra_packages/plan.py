"""The site's own packages. The role packages installs them after ours, so that they can displace none."""

from slurmwright._cluster.feature import Feature
from slurmwright._features.extra_packages.settings import read_packages

FEATURE = Feature(
    read_settings=read_packages,
    plan_host=lambda run, host: {"extra_packages": read_packages(run.site.variables)[host]},
)
