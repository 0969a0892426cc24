"""A lab: its network, its shared folders, its machines and the inventory that lists them."""

import ipaddress
import os
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import docker
import yaml
from docker.models.containers import Container
from docker.types import IPAMConfig, IPAMPool

from slurmwright._base.faults import Refusal
from slurmwright._base.hostlist import natural_order
from slurmwright._base.inventory import COMPUTE, CONTROLLER, LOGIN
from slurmwright._lab import engine, fake_gpus, image, machine, shell
from slurmwright._lab.machine import LAB_LABEL, Machine

_FIRST_ADDRESS = 10


def _user_folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default, "slurmwright")


def state_folder(name: str) -> Path:
    return _user_folder("XDG_STATE_HOME", ".local/state") / name


def cache_folder() -> Path:
    return _user_folder("XDG_CACHE_HOME", ".cache")


def _package_cache() -> Path:
    return cache_folder() / "packages"


class Lab:
    def __init__(self, client: docker.DockerClient, name: str) -> None:
        self._client = client
        self._name = f"slurmwright-{name}"
        self._filter: Any = {"label": f"{LAB_LABEL}={self._name}"}
        self.folder = state_folder(name)
        self.inventory = self.folder / "inventory.yml"

    def containers(self) -> dict[str, Container]:
        found = {Machine.of(c).name: c for c in self._client.containers.list(all=True, filters=self._filter)}
        return {name: found[name] for name in sorted(found, key=natural_order)}

    def up(self, wanted: list[Machine], system: str, variables: dict[str, Any]) -> None:
        """Machines that exist stay as they are, and are started if they are stopped."""
        network = self._ensure_network()
        for suffix in machine.SHARED:
            self._client.volumes.create(self._name + suffix, labels={LAB_LABEL: self._name})
        existing = self.containers()
        public_key = self._ensure_key(may_create=not existing)
        taken = {Machine.of(container).address for container in existing.values()}
        free = (
            str(network[n])
            for n in range(_FIRST_ADDRESS, network.num_addresses - 1)
            if str(network[n]) not in taken
        )
        for new in (spec for spec in wanted if spec.name not in existing):
            base = new.image or image.ensure_image(self._client, system, self._name)
            address = next(free, None)
            if address is None:
                raise Refusal(f"The lab's network {network} has no room for {new.name}.")
            # apt locks its cache, so hosts cannot share one.
            cache = _package_cache() / self._name / system / new.name
            placed, libraries = replace(new, address=address), self.gpu_libraries(system)
            machine.create(self._client, placed, self._name, base, cache, public_key, libraries)
        containers = self.containers()
        shell.say(f"Booting {', '.join(containers)}...")
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(Container.start, containers.values()))
            host_keys = list(pool.map(machine.wait_for_ssh, containers.values()))
        machines = [Machine.of(container) for container in containers.values()]
        known_hosts = "".join(
            f"{host.address} {key}\n" for host, key in zip(machines, host_keys, strict=True)
        )
        (self.folder / "known_hosts").write_text(known_hosts)
        self._write_inventory(machines, variables)

    def gpu_libraries(self, system: str) -> bytes:
        """Debian 12's also run on the systems that are not Debian."""
        beneath = image.STAND_INS.get(system, system)
        debian = image.ensure_image(self._client, beneath if "debian" in beneath else "debian12", self._name)
        return fake_gpus.libraries(self._client, debian, self._name, cache_folder())

    def down(self) -> None:
        for container in self.containers().values():
            container.remove(force=True, v=True)
        for network in self._client.networks.list(filters=self._filter):
            network.remove()
        for volume in self._client.volumes.list(filters=self._filter):
            volume.remove()
        if self.folder.exists():
            shutil.rmtree(self.folder)

    def purge_caches(self) -> None:
        """Remove what makes the next `up` quick: the images and the downloaded packages."""
        images = self._client.images.list(image.REPOSITORY)
        if images and _package_cache().exists():
            # The files belong to the containers' root.
            command = ["find", "/cache", "-mindepth", "1", "-delete"]
            self._client.containers.run(
                images[0], command, volumes=[f"{_package_cache()}:/cache"], remove=True
            )
            _package_cache().rmdir()
        for found in images:
            found.remove()
        for libraries in cache_folder().glob("fake-gpu-*"):
            libraries.unlink()

    @shell.in_turn()
    def _ensure_network(self) -> ipaddress.IPv4Network:
        networks = self._client.networks
        if not networks.list(filters=self._filter):
            options: dict[str, Any] = {
                "labels": {LAB_LABEL: self._name},
                "options": {"com.docker.network.driver.mtu": str(engine.link_mtu())},
            }
            # Docker picks a free subnet, but gives fixed addresses only in one that was asked for.
            scout = networks.create(self._name, **options)
            subnet = scout.attrs["IPAM"]["Config"][0]["Subnet"]
            scout.remove()
            networks.create(self._name, ipam=IPAMConfig(pool_configs=[IPAMPool(subnet)]), **options)
        return ipaddress.IPv4Network(
            networks.list(filters=self._filter)[0].attrs["IPAM"]["Config"][0]["Subnet"]
        )

    def _ensure_key(self, may_create: bool) -> str:
        key = self.folder / "id_ed25519"
        if not key.exists():
            if not may_create:
                raise Refusal(f"The lab exists, but its key {key} does not. Run `lab down`, then `lab up`.")
            if not shell.find("ssh-keygen"):
                raise Refusal("The lab is reached over SSH. Install the OpenSSH client (openssh-client).")
            self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            shell.run_step(
                "Making an SSH key", ["ssh-keygen", "-t", "ed25519", "-N", "", "-C", "lab", "-f", str(key)]
            )
        return key.with_suffix(".pub").read_text()

    def _write_inventory(self, machines: list[Machine], variables: dict[str, Any]) -> None:
        known_hosts = shlex.quote(f'UserKnownHostsFile="{self.folder / "known_hosts"}"')
        inventory: dict[str, Any] = {
            group: {
                "hosts": {
                    host.name: {"ansible_host": host.address} for host in machines if group in host.groups
                }
            }
            for group in (CONTROLLER, LOGIN, COMPUTE)
        }
        inventory["all"] = {
            "vars": {
                **variables,
                "ansible_ssh_private_key_file": str(self.folder / "id_ed25519"),
                "ansible_ssh_common_args": f"-o {known_hosts} -o IdentitiesOnly=yes",
                # Keeps the lab from calling public time servers.
                "slurm_time_servers": list(inventory[CONTROLLER]["hosts"]),
            }
        }
        header = (
            "# `slurmwright lab up` rewrites this file. Put your own settings in group_vars/ beside it.\n"
        )
        self.inventory.write_text(header + yaml.safe_dump(inventory, sort_keys=False))
