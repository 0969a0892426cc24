import shlex

import pytest

from containerkit import make_image, pyxis_settings
from labkit import eventually
from upgradekit import make_repository

SRUN = (
    "srun -K -p V100-32GB --ntasks 1 --gpus-per-task 1 --cpus-per-gpu=1 --mem-per-cpu 500M "
    "--container-image=/home/demo/x.sqsh --container-workdir=$PWD --container-mounts=/ds:/ds:ro,$PWD:$PWD"
)
# Packs the installed plugin again, with the number of Slurm 20.11 where it says what it was built for.
FOREIGN_PLUGIN = """
import struct, subprocess
from pathlib import Path
plugin = next(Path("/usr").rglob("spank_pyxis.so")).read_bytes()
year, month, patch = map(int, subprocess.getoutput("srun --version").split()[1].split("."))
ours = struct.pack("<4B", patch, month, year, 0)
assert plugin.count(ours) == 1
for folder in ("foreign/DEBIAN", "foreign/usr/lib"):
    Path(folder).mkdir(parents=True)
Path("foreign/usr/lib/spank_pyxis.so").write_bytes(plugin.replace(ours, struct.pack("<4B", 0, 11, 20, 0)))
fields = ("Package: pyxis", "Version: 1", "Architecture: all", "Maintainer: mock", "Description: mock")
Path("foreign/DEBIAN/control").write_text("\\n".join((*fields, "")))
subprocess.run(["dpkg-deb", "--build", "foreign", "/srv/foreign.deb"], check=True)
"""


@pytest.fixture(scope="module", autouse=True)
def settings(lab, tmp_path_factory):
    given = pyxis_settings(lab, "node0", tmp_path_factory.mktemp("tarballs"))
    lab.root("node1").output("mkdir /ds && echo data >/ds/set && chmod 777 /ds")
    lab.site()
    lab.site("--check", **given)
    lab.site(**given)
    make_image(lab.session("demo"))
    return given


def test_a_command_runs_in_the_image_with_the_jobs_mounts_and_gpu(user):
    script = "cat /etc/marker /ds/set; pwd; touch /ds/new; cat /dev/nvidia0; cat /dev/nvidia1"
    printed = user.run(f"{SRUN} bash -c {shlex.quote(script)}")
    assert printed.stdout.split() == ["inside", "data", "/home/demo"]
    assert "/ds/new': Read-only file system" in printed.stderr
    assert printed.stderr.count(": No such device") == printed.stderr.count(": Operation not permitted") == 1


def test_a_shell_in_the_image(user):
    typed = "cat /etc/marker; tty; exit"
    printed = user.output(f"(sleep 8; echo '{typed}') | script -qec '{SRUN} --pty bash' /dev/null")
    assert {"inside", "/dev/pts"} <= {word[:8] for word in printed.split()}


def test_nvidias_hook_finds_its_program(user):
    user.output(f"NVIDIA_VISIBLE_DEVICES=all {SRUN} --container-env=NVIDIA_VISIBLE_DEVICES pwd")
    assert "configure --no-cgroups" in user.output("cat hook.log")


def test_a_jobs_container_goes_with_it_and_spares_the_users_other_job(lab, user):
    def unpacked():
        return lab.root("node1").output("ls /localscratch/enroot/1500/data").split()

    step = "srun --container-image=/home/demo/x.sqsh --container-name=own sleep 600"
    first, second = user.submit("", step), user.submit("", step)
    eventually(unpacked, [f"pyxis_{first}_own", f"pyxis_{second}_own"])
    user.output(f"scancel {first}")
    eventually(unpacked, [f"pyxis_{second}_own"])
    assert lab.host("node1").file("/localscratch/enroot/1500").mode == 0o700


def test_a_second_run_changes_nothing(lab, settings):
    assert lab.site(slurm_skip_unchanged=False, **settings).changed_hosts == set()


def test_a_plugin_for_another_slurm_is_refused_and_jobs_go_on(lab, user, settings):
    server = lab.root("node0")
    server.output(f"python3 -c {shlex.quote(FOREIGN_PLUGIN)}")
    foreign = {
        "source": f"{settings['slurm_nvidia_container_mirror']}/foreign.deb",
        "sha256": server.output("sha256sum /srv/foreign.deb").split()[0],
    }
    starts = lab.starts()
    run = lab.failure("site", **settings | {"slurm_pyxis_package": foreign})
    assert "slurm_pyxis_package does not fit" in run.text
    assert lab.restarted_since(starts) == set()
    assert user.output(f"{SRUN} cat /etc/marker") == "inside"


def the_task_prologs_work_in_the_container(lab, user, settings):
    path = "/usr/local/sbin/site-task-prolog"
    lab.root("node1").output(f"printf '#!/bin/sh\\necho export SITE=ours\\n' | install /dev/stdin {path}")
    config = settings.get("slurm_config", {}) | {"TaskProlog": path}
    lab.site(**settings | {"slurm_job_tmpdir": True, "slurm_config": config})
    script = "echo $SITE >$SLURM_TMPDIR/x && cat /etc/marker $SLURM_TMPDIR/x"
    for option in ("--no-container-remap-root", "--container-remap-root", "--container-readonly"):
        assert user.output(f"{SRUN} {option} sh -c {shlex.quote(script)}").split() == ["inside", "ours"]


def test_the_jobs_folder_reaches_into_the_container_or_is_refused(lab, user, settings):
    if lab.system == "debian13":
        run = lab.failure("site", **settings, slurm_job_tmpdir=True)
        assert "before 24.11.6, Slurm 24.11 fails each step in a pyxis container" in run.text
        assert run.changed_hosts == set()
    else:
        the_task_prologs_work_in_the_container(lab, user, settings)


def test_it_can_be_turned_off(lab, user):
    lab.site()
    assert "unrecognized option" in user.run(f"{SRUN} pwd").stderr
    assert user.output("srun hostname") == "node1"


def test_an_upgrade_builds_pyxis_anew(lab, user, settings):
    if lab.system != "debian13":
        pytest.skip("no release within reach of this one can be had")
    repository = make_repository(lab.root("node0"), "next-release")
    asked = settings | {"slurm_repository": repository, "slurm_config": {"MpiDefault": "pmi2"}}
    # The newer packages have no NVML plugin.
    lab.root("node1").output("apt-get purge --yes slurm-wlm-nvml-plugin")
    lab.site(**asked)
    assert "pyxis-for-26.05" in lab.play("upgrade", **asked, slurm_backup_to=False).text
    assert user.output(f"{SRUN} cat /etc/marker") == "inside"
    the_task_prologs_work_in_the_container(lab, user, asked)
