"""Chooses and installs conda packages with py-rattler, which it fetches when it first needs it."""

from __future__ import annotations

import asyncio
import importlib
import importlib.util
import json
import os
import re
import shutil
import sys
import tempfile
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from ansible.module_utils._slurmwright.software.common import SoftwareError, call
from ansible.module_utils._slurmwright.software.tree import Prefix
from ansible.module_utils._slurmwright.system import STATE

RATTLER_VERSION = "0.30.0"
_RATTLER_SHA256 = "01f325df4a174af9f7ebdc286f2c8dcda71f9719d2c3a96c8d6768aa76714a6d"
_PLATFORMS = ("linux-64", "noarch")
_LICENSES = {"nvidia": r"nvidia|cudnn|cutensor", "intel": r"intel"}
# Unpacked, the packages of our catalogue take 2 to 4.4 times their download.
_GROWTH = 4
_ADVICE = "Check slurm_conda_mirror, slurm_proxy and slurm_ca_bundle."


def matches(name: str, patterns: list[str]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)


def installed_files(env: Path) -> dict[str, list[str]]:
    records = (json.loads(path.read_bytes()) for path in sorted(env.glob("conda-meta/*.json")))
    return {record["name"]: record["files"] for record in records}


def _load_rattler() -> Any:
    folder = STATE / f"py-rattler-{RATTLER_VERSION}"
    sys.path.insert(0, str(folder))
    if importlib.util.find_spec("rattler") is None:
        STATE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=STATE) as work:
            wanted = Path(work, "requirements.txt")
            wanted.write_text(f"py-rattler=={RATTLER_VERSION} --hash=sha256:{_RATTLER_SHA256}\n")
            call(
                "Fetching the installer with pip (see slurm_pip_index, slurm_proxy and slurm_ca_bundle)",
                *(sys.executable, "-m", "pip", "install", "--no-cache-dir", "--only-binary=:all:"),
                *("--target", Path(work, "site"), "--requirement", wanted),
            )
            shutil.rmtree(folder, ignore_errors=True)
            Path(work, "site").rename(folder)
        sys.path_importer_cache.clear()
    importlib.import_module("rattler.exceptions")
    return sys.modules["rattler"]


class Conda:
    def __init__(self, root: Path, channel: str, accepted_licenses: list[str]) -> None:
        self._rattler = _load_rattler()
        self._channel = self._rattler.Channel(channel)
        self._accepted = accepted_licenses
        # In the tree, so that prefixes share their files through hard links.
        self._cache = root / ".store/cache"
        self._gateway = self._rattler.Gateway(cache_dir=self._cache / "channel")

    def resolve(self, prefix: Prefix) -> dict[str, Any]:
        recipe = prefix.recipe
        try:
            records = asyncio.run(
                self._rattler.solve(
                    [self._channel],
                    recipe["specs"],
                    gateway=self._gateway,
                    platforms=_PLATFORMS,
                    virtual_packages=self._virtual_packages(recipe["cuda"]),
                    constraints=_cuda_limits(recipe["cuda"]),
                )
            )
        except self._rattler.exceptions.SolverError as error:
            raise SoftwareError(self._explain(prefix, error)) from None
        except Exception as error:  # rattler's errors share no base class.
            raise SoftwareError(f"The channel cannot be read: {_one_line(error)}. {_ADVICE}") from None
        packages = [json.loads(record.to_json()) | {"fn": record.file_name} for record in records]
        version = next(p["version"] for p in packages if p["name"] == recipe["specs"][0].split()[0])
        needed = [*recipe["shown"], *recipe["borrowed"]]
        kept = [
            p for p in packages if matches(p["name"], needed) or not matches(p["name"], recipe["left_out"])
        ]
        self._check_licenses(prefix, kept)
        # No address, so that the lock outlives a change of mirror.
        return {
            "version": version,
            "packages": [{k: p[k] for k in p.keys() - {"url", "channel"}} for p in kept],
        }

    def space_needed(self, prefixes: list[Prefix]) -> int:
        sizes = {p["fn"]: p.get("size", 0) for prefix in prefixes for p in (prefix.lock or {})["packages"]}
        cached = {path.name for path in self._cache.glob("packages/*")}
        return _GROWTH * sum(
            size for fn, size in sizes.items() if re.sub(r"\.(conda|tar\.bz2)$", "", fn) not in cached
        )

    def install(self, prefix: Prefix) -> None:
        """On an environment that exists, this puts back the packages that have lost a file."""
        incomplete = {
            name
            for name, files in installed_files(prefix.env).items()
            if not all(os.path.lexists(prefix.env / file) for file in files if not file.endswith(".pyc"))
        }
        try:
            asyncio.run(
                self._rattler.install(
                    [self._record(package) for package in (prefix.lock or {})["packages"]],
                    prefix.env,
                    cache_dir=self._cache / "packages",
                    reinstall_packages=incomplete,
                    show_progress=False,
                )
            )
        except Exception as error:
            raise SoftwareError(f"{prefix} could not be installed: {_one_line(error)}. {_ADVICE}") from None

    def _record(self, package: dict[str, Any]) -> Any:
        base = self._channel.base_url.rstrip("/")
        with tempfile.NamedTemporaryFile("w", suffix=".json") as index:
            json.dump(package, index)
            index.flush()
            record = self._rattler.PackageRecord.from_index_json(
                index.name, package.get("size"), package.get("sha256"), package.get("md5")
            )
        url = f"{base}/{package['subdir']}/{package['fn']}"
        return self._rattler.RepoDataRecord(record, package["fn"], url, base)

    def _virtual_packages(self, cuda: str | None) -> list[Any]:
        """What every node has. The controller's own CPU and driver must not steer the choice."""
        offered = {
            "__unix": ("0", "0"),
            "__linux": ("6.1", "0"),
            "__glibc": (str(os.confstr("CS_GNU_LIBC_VERSION")).split()[1], "0"),
            "__archspec": ("1", "x86_64"),
            **({"__cuda": (cuda, "0")} if cuda else {}),
        }
        r = self._rattler
        return [
            r.GenericVirtualPackage(r.PackageName(name), r.Version(version), r.BuildString(build))
            for name, (version, build) in offered.items()
        ]

    def _explain(self, prefix: Prefix, error: Exception) -> str:
        for spec in prefix.recipe["specs"]:
            name = spec.split()[0]
            found = asyncio.run(self._gateway.query([self._channel], _PLATFORMS, [name], recursive=False))
            records = [record for subdir in found for record in subdir]
            if not records:
                meant = prefix.plan["maybe_meant"]
                return f"{prefix}: the channel has no package {name}." + (
                    f" Did you mean {meant}?" if meant else ""
                )
            if not any(map(self._rattler.MatchSpec(spec).matches, records)):
                known = list(dict.fromkeys(map(str, sorted(record.version for record in records))))
                newest = ", ".join(known[-15:])
                return f"{prefix}: the channel has no {spec.removesuffix('.*')}. It has {newest}."
        reasons = "\n".join(dict.fromkeys(str(error).splitlines()))
        target = f" for CUDA {prefix.recipe['cuda']}" if prefix.recipe["cuda"] else ""
        return f"{prefix}: the channel has no build that fits{target}. {reasons[:1500]}"

    def _check_licenses(self, prefix: Prefix, packages: list[dict[str, Any]]) -> None:
        for owner, pattern in _LICENSES.items():
            bound = [p["name"] for p in packages if re.search(pattern, (p.get("license") or "").lower())]
            if bound and owner not in self._accepted:
                raise SoftwareError(
                    f"{prefix} needs {bound[0]}, whose licence you have not accepted. "
                    f"Read it, and add {owner} to slurm_accept_licenses."
                )


def _cuda_limits(cuda: str | None) -> list[str]:
    """A toolkit also runs what was built for an earlier release of its major version."""
    if cuda is None:
        return []
    major, minor = map(int, cuda.split("."))
    # Builds for CUDA 11 depend on cudatoolkit, and later ones on cuda-version.
    return [f"{name} >={major},<{major}.{minor + 1}" for name in ("cuda-version", "cudatoolkit")]


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:800].rstrip(".")
