import pytest

from labkit import IS_EL

EXTRA = "rpm-build" if IS_EL else "ncdu"
DEAD_SOURCE = (
    ("/etc/yum.repos.d/dead.repo", "[dead]\\nbaseurl=http://{}:8000/gone\\nskip_if_unavailable=0\\n")
    if IS_EL
    else ("/etc/apt/sources.list.d/dead.list", "deb http://{}:8000/gone noble main\\n")
)
TEMPLATE = f"/etc/cloud/templates/hosts.{'redhat' if IS_EL else 'debian'}.tmpl"
OWN_LINES = (
    "127.0.0.1 {{fqdn}} {{hostname}}\n::1 {{fqdn}} {{hostname}}"
    if IS_EL
    else "127.0.1.1 {{fqdn}} {{hostname}}"
)
# What cloud-init does at each boot. The real one would look for a metadata server.
BOOT = f"sed 's/{{{{[a-z]*}}}}/node2/g' {TEMPLATE} >/etc/hosts"
NEW_LIBC = "cd /usr/lib/x86_64-linux-gnu && cp -p libc.so.6 new && mv new libc.so.6"


def test_a_broken_source_stops_only_its_host(lab, mirror, jobs):
    path, text = DEAD_SOURCE
    change = {"slurm_packages": [EXTRA], "slurm_config": {"MaxArraySize": 500}}
    with lab.planted("node2", f"printf '{text.format(lab.members['node0'])}' >{path}", f"rm {path}"):
        run = lab.failure("site", **change)
    assert f"The package source in {path} is broken" in run.text
    assert "The run has left node2 out." in run.text
    installed = f"rpm -q {EXTRA}" if IS_EL else f"dpkg -s {EXTRA}"
    assert [lab.root(name).run(installed).rc == 0 for name in lab.members] == [True, True, False]
    assert "MaxArraySize=500" in lab.live_files()
    assert lab.site(**change).changed_hosts >= {"node2"}


def test_the_members_outlast_a_boot_under_cloud_init(lab, jobs):
    node = lab.root("node2")
    node.write(TEMPLATE, f"# To keep a change, make it in {TEMPLATE}\n{OWN_LINES}\n127.0.0.1 localhost\n")
    node.output(BOOT)
    lab.site()
    for _ in ("after the run", "after a boot"):
        for name, address in lab.members.items():
            assert set(node.output(f"getent --service=files ahosts {name} | cut -d' ' -f1").split()) == {
                address
            }
        node.output(BOOT)
    assert lab.site().changed_hosts <= {"node2"}
    assert lab.site(slurm_skip_unchanged=False).changed_hosts == set()


@pytest.mark.skipif(IS_EL, reason="it has no needrestart")
def test_needrestart_leaves_the_clusters_daemons_alone(lab, jobs):
    node, before = lab.root("node1"), lab.starts()
    cron = node.output("systemctl show -P InvocationID cron")
    node.output(NEW_LIBC)
    node.output("DEBIAN_FRONTEND=noninteractive apt-get install -y --reinstall ncdu; needrestart -l", 200)
    assert node.output("systemctl show -P InvocationID cron") != cron
    assert {unit for _, unit in lab.restarted_since(before)} <= {"chrony"}
