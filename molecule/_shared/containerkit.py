"""enroot and pyxis for a lab, and small images made from a host's own programs, which need no registry."""

import hashlib
import os
import urllib.request
from pathlib import Path

RELEASES = {"enroot": "4.1.2", "pyxis": "0.24.0"}
ROOT_FILE_SYSTEM = """
rm -rf rootfs && mkdir -p rootfs/{etc,proc,sys,dev,tmp,home,root,usr/bin,usr/lib,usr/lib64} && cd rootfs
ln -s usr/bin bin && ln -s usr/lib lib && ln -s usr/lib64 lib64
for program in /usr/bin/{sh,bash,cat,id,ls,pwd,touch,tty,sleep}; do
    cp -L $program usr/bin/
    ldd $program | grep -o '/[^ ]*' | xargs -I{} cp -L --parents {} .
done
echo inside >etc/marker && touch etc/passwd etc/group && cd ..
"""
# A mock of NVIDIA's repository. Its program only notes how enroot's hook called it.
NVIDIAS_REPOSITORY = """
apt-get update && apt-get install -y --no-install-recommends apt-utils gpg gpg-agent
mkdir -p tree/DEBIAN /srv/stable/deb/amd64
printf 'Package: libnvidia-container-tools\\nVersion: 1\\nArchitecture: all\\n' >tree/DEBIAN/control
printf 'Maintainer: mock\\nDescription: mock\\n' >>tree/DEBIAN/control
printf '#!/bin/sh\\necho "$@" >/home/demo/hook.log\\n' |
    install -D /dev/stdin tree/usr/bin/nvidia-container-cli
dpkg-deb --build tree /srv/stable/deb/amd64 && cd /srv/stable/deb/amd64
apt-ftparchive packages . >Packages && apt-ftparchive release . >../Release
gpg --batch --passphrase '' --quick-generate-key Mock rsa3072 && gpg --clearsign -o InRelease ../Release
gpg --armor --export >/srv/gpgkey && systemd-run python3 -m http.server --directory /srv 8000
"""


def _package(path, source=None):
    return {"source": source or str(path), "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}


def _tarballs(scratch):
    if given := os.environ.get("LAB_CONTAINER_PACKAGES"):
        return Path(given)
    for name, version in RELEASES.items():
        address = f"https://github.com/NVIDIA/{name}/archive/refs/tags/v{version}.tar.gz"
        urllib.request.urlretrieve(address, scratch / f"{name}-{version}.tar.gz")
    return scratch


def pyxis_settings(lab, server, scratch):
    """The host `server` serves its /srv with enroot and NVIDIA's repository. pyxis stays on this machine."""
    root, address = lab.root(server), f"http://{lab.members[server]}:8000"
    root.output(NVIDIAS_REPOSITORY, 300)
    folder = _tarballs(scratch)
    enroot, pyxis = (folder / f"{name}-{version}.tar.gz" for name, version in RELEASES.items())
    lab.copy_in("root", enroot, server)
    root.output(f"mv {enroot.name} /srv")
    return {
        "slurm_enroot_package": _package(enroot, f"{address}/{enroot.name}"),
        "slurm_pyxis_package": _package(pyxis),
        "slurm_nvidia_container_mirror": address,
        "slurm_nvidia_container_key_sha256": root.output("sha256sum /srv/gpgkey").split()[0],
    }


def make_image(user):
    """As x.sqsh in the user's home."""
    user.output(f"{ROOT_FILE_SYSTEM} mksquashfs rootfs x.sqsh -noappend -all-root")
