"""Turns each entry of slurm_software into what a host needs: a recipe for its prefix, and its module.

module_utils/_slurmwright/software/ carries the recipes out.
"""

import ipaddress

from slurmwright._base import systems, versions
from slurmwright._base.digest import digest
from slurmwright._base.faults import closest
from slurmwright._base.templating import MARKER, render_template
from slurmwright._base.typed_dicts.software import PrefixPlan, Recipe
from slurmwright._features.downloads.settings import CA_BUNDLE, Downloads
from slurmwright._features.software import components
from slurmwright._features.software.components import Component
from slurmwright._features.software.entries import Entry
from slurmwright._features.software.settings import Software

# Quiet on hosts with no GPU, and CUDA-aware on the others.
_MCA_DEFAULTS = {
    "opal_cuda_support": "1",
    "opal_warn_on_missing_libcuda": "0",
    "mca_base_component_show_load_errors": "0",
}
_PLUGIN_PATH = "mca_base_component_path"


def plan_prefixes(
    software: Software, downloads: Downloads, system: str, network: ipaddress.IPv4Network | None
) -> list[PrefixPlan]:
    prefixes: list[PrefixPlan] = []
    # Open MPI's build needs the toolkit in place.
    for entry in sorted(software.entries, key=lambda entry: entry.name != "cuda"):
        component = _component(entry, system)
        recipe = _recipe(software, entry, system)
        key = _key(entry, recipe)
        settings = {} if entry.path else _settings(software, entry, downloads, network)
        slip = None if entry.name in components.NAMES else closest(entry.name, components.NAMES)
        prefixes.append(
            {
                "name": entry.name,
                "label": entry.label,
                "is_default": entry == software.named(entry.name)[0],
                "origin": entry.origin,
                "key": key,
                "recipe": recipe,
                "tarball": _tarball(entry, component),
                "maybe_meant": slip,
                "key_files": [] if entry.path else component.key_files,
                "check": component.check,
                "settings": settings | _own_plugins(software, entry, key),
                "module": _module(software, entry, component, downloads),
            }
        )
    return prefixes


def plain_modules(downloads: Downloads) -> dict[str, str]:
    """Modules that have no prefix."""
    if not downloads.proxy:
        return {}
    return {"httpproxy": render_template("httpproxy.lua", marker=MARKER, env=downloads.environment)}


def debian_packages(software: Software, system: str) -> list[str]:
    installed = [_component(entry, system) for entry in software.entries if not entry.path]
    needed = ["lmod"] if software.entries else []
    # pip fetches the installer.
    needed += ["python3-pip", "ca-certificates", "patchelf"] if installed else []
    needed += [package for component in installed for package in component.debian_packages]
    return list(dict.fromkeys(needed + software.build_packages))


def _component(entry: Entry, system: str) -> Component:
    return entry.component.adapted(system, entry.origin, entry.version)


def _fill(text: str, entry: Entry) -> str:
    text = text if entry.version else text.replace(" {version}.*", "")
    return (
        text.replace("{name}", entry.name)
        .replace("{version}", entry.version)
        .replace("{series}", _series(entry))
    )


def _series(entry: Entry) -> str:
    return ".".join(map(str, versions.parse(entry.version)[:2]))


def _key(entry: Entry, recipe: Recipe) -> str:
    """A changed recipe gets a new folder, so jobs that use the old one go on."""
    return f"{entry.name}-{entry.label or 'newest'}-{digest(recipe)[:10]}"


def _recipe(software: Software, entry: Entry, system: str) -> Recipe:
    component = _component(entry, system)
    toolkit = entry if entry.name == "cuda" else software.toolkit_of(entry)
    if entry.path:
        return {"path": entry.path}
    if entry.origin == "source" and toolkit:
        cuda = (
            toolkit.path or f"{software.root}/.store/{_key(toolkit, _recipe(software, toolkit, system))}/view"
        )
        own = systems.supported()[system]
        places = {"cuda": cuda, "pmix": own.pmix_prefix, "pmix_for_prrte": own.pmix_for_prrte}
        flags = [flag.format_map(places) for flag in component.configure]
        # It links against the system's libraries, so a new system needs a new build.
        return {"sha256": entry.sha256, "configure": flags + entry.configure, "system": system}
    specs = component.minimal_specs if entry.minimal else component.specs
    borrows_libstdcxx = component.needs_new_libstdcxx and systems.supported()[system].has_old_libstdcxx
    return {
        "specs": [_fill(spec, entry) for spec in specs] + entry.packages,
        "cuda": _series(toolkit) if toolkit else None,
        "shown": [_fill(pattern, entry) for pattern in component.shown],
        "only": component.only,
        "borrowed": component.borrowed
        | ({"libstdcxx": ["lib/libstdc++.so*"]} if borrows_libstdcxx else {})
        | {spec.split()[0]: ["bin/*"] for spec in entry.packages},
        # The admin's further packages need their dependencies.
        "left_out": [pattern for pattern in component.left_out if pattern != "*" or not entry.packages],
        "relink": component.relink,
        "links": component.links,
        "edits": component.edits,
    }


def _tarball(entry: Entry, component: Component) -> str | None:
    return entry.source or _fill(component.source_url or "", entry) if entry.origin == "source" else None


def _settings(
    software: Software, entry: Entry, downloads: Downloads, network: ipaddress.IPv4Network | None
) -> dict[str, str]:
    """Files in the prefix that follow the inventory, with no new install."""
    if entry.name == "conda":
        certificates = CA_BUNDLE if downloads.certificates else None
        channel = downloads.conda_channel
        return {
            ".condarc": render_template("condarc", marker=MARKER, channel=channel, certificates=certificates)
        }
    if entry.name != "openmpi":
        return {}
    has_prte = versions.parse(entry.version) >= (5,)
    params = dict(_MCA_DEFAULTS)
    for kind in ("btl_tcp", "prte" if has_prte else "oob_tcp"):
        if network and not software.mca_params.get(f"{kind}_if_exclude"):
            params[f"{kind}_if_include"] = str(network)
    params |= software.mca_params
    # Open MPI 5's launcher reads a file of its own.
    launcher = {name: value for name, value in params.items() if name.startswith("prte_")}
    files = {"openmpi": {name: value for name, value in params.items() if name not in launcher}}
    files |= {"prte": launcher} if has_prte else {}
    return {f"etc/{part}-mca-params.conf": parameter_file(own) for part, own in files.items()}


def _own_plugins(software: Software, entry: Entry, key: str) -> dict[str, str]:
    """mpirun hands its tasks the plugin folder of Debian's PMIx as theirs, so they would run without CUDA.

    Only this file outranks that. A variable in the module would also reach the MPI of a job's container.
    """
    if entry.origin != "source":
        return {}
    folder = software.mca_params.get(_PLUGIN_PATH) or f"{software.root}/.store/{key}/env/lib/openmpi"
    return {"etc/openmpi-mca-params-override.conf": parameter_file({_PLUGIN_PATH: folder})}


def parameter_file(parameters: dict[str, str]) -> str:
    return f"{MARKER}\n" + "".join(f"{name}={value}\n" for name, value in parameters.items() if value)


def _module(software: Software, entry: Entry, component: Component, downloads: Downloads) -> str:
    # conda's Python knows only its own list of certificates.
    trust = {"SSL_CERT_FILE": CA_BUNDLE} if entry.name == "python" and downloads.certificates else {}
    return render_template(
        "module.lua",
        marker=MARKER,
        entry=entry,
        summary=_fill(component.summary, entry),
        folder=f"{software.root}/{entry.name}",
        # A package outside our catalogue brings the CUDA libraries that it needs.
        cuda_major=versions.parse(entry.cuda)[0] if entry.cuda and (entry.path or component.cuda) else None,
        search=component.search,
        env=component.env | trust | entry.env,
        functions={} if entry.path else component.functions,
    )
