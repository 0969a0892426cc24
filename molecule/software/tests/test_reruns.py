import ipaddress
import re

from softwarekit import RIGHT_SUM, TWO_TASKS, allreduce, bytes_received

STACK = [{"name": "cuda", "minimal": True}, "nccl", "openmpi", "python", "ripgrep"]
SNAPSHOT = (
    "find /opt/software -path '*/.store/cache' -prune -o ! -type d -printf '%p %i %T@\\n' | sort | md5sum"
)


def test_a_second_run_downloads_nothing_and_costs_a_node_one_call(lab):
    before = bytes_received(lab)
    run = lab.site("-vvv", slurm_skip_unchanged=True)
    assert run.changed_hosts == set()
    assert len(re.findall(rf"<{lab.members['node1']}> SSH: EXEC", run.output)) == 1
    # Ansible's own modules come to less; the channel's index alone is several times more.
    assert bytes_received(lab) - before < 2_000_000


def test_only_the_controller_installed_into_the_shared_tree(lab):
    ask = "ls -d /var/lib/slurmwright/py-rattler-*"
    assert [name for name in lab.members if lab.root(name).run(ask).rc == 0] == ["node0"]


def test_a_driver_that_was_there_is_left_alone_and_used_before_slurmd(lab):
    node = lab.root("node1")
    assert (
        node.output("ls /etc/apt/sources.list.d /etc/apt/preferences.d | grep -c slurmwright || true") == "0"
    )
    assert "slurmwright-nvidia.service" in node.output("systemctl show -P After slurmd").split()
    assert lab.root("node0").run("systemctl cat slurmwright-nvidia").rc != 0


def test_unknown_versions_and_names_fail_together_and_harm_nothing(lab):
    before = lab.root("node0").output(SNAPSHOT)
    run = lab.try_site("--tags=software", slurm_software=["nccl/2.99", *STACK, "cudn"])
    assert not run.ok
    assert re.search(r"nccl/2.99: the channel has no nccl 2.99. It has .*2.32.3", run.text)
    assert "the channel has no package cudn. Did you mean cudnn?" in run.text
    assert lab.root("node0").output(SNAPSHOT) == before


def test_cuda_13_is_refused_for_the_v100s_before_any_change(lab):
    run = lab.try_site(slurm_software=["cuda/13.1", "ripgrep"])
    assert "(node[1-2]): cuda/13.1 does not run on Volta GPUs" in run.text
    assert "This set works: driver 525 to 580, cuda/12.9 and cudnn/9.10.2" in run.text
    assert (run.ok, run.changed_hosts) == (False, set())


def test_drift_is_mended_and_the_sites_settings_reach_mpi_and_nccl(lab, user, examples):
    root = lab.root("node0")
    root.output(
        "rm $(realpath /opt/software/cuda/12.9/bin/nvcc); echo >>/opt/software/modulefiles/nccl/2.32.3.lua"
    )
    root.write("/opt/software/site-cuda/bin/nvcc", "#!/bin/sh\necho release 8.0\n")
    root.output("chmod +x /opt/software/site-cuda/bin/nvcc")
    network = str(ipaddress.ip_network(f"{lab.members['node1']}/24", strict=False))
    text = """it's "$(text)" \\ ]] `x`"""
    lab.site(
        slurm_skip_unchanged=True,
        slurm_network=network,
        slurm_mca_params={"btl_tcp_port_min_v4": 40000},
        slurm_nccl_config={"NCCL_DEBUG": "WARN"},
        slurm_software=[
            *STACK,
            {"name": "cuda/8.0", "path": "/opt/software/site-cuda", "env": {"NOTE": text}},
        ],
    )
    assert "release 12.9" in user.output("module load nccl && nvcc --version")
    shown = user.output("module load cuda/8.0 && nvcc && printenv CUDA_HOME NOTE").splitlines()
    assert shown == ["release 8.0", "/opt/software/site-cuda", text]
    info = user.output("module load openmpi && ompi_info --parsable --all | grep btl_tcp.*:value")
    assert f"btl_tcp_if_include:value:{network}" in info
    assert "btl_tcp_port_min_v4:value:40000" in info
    assert allreduce(user, f"salloc --quiet {TWO_TASKS} mpirun") == RIGHT_SUM
    assert user.output("srun tail -n+2 /etc/nccl.conf") == "NCCL_SOCKET_IFNAME==eth0\nNCCL_DEBUG=WARN"
