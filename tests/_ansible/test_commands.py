"""`slurmwright render` and site.yml as the admin runs them, on files as people save them."""

import codecs

import pytest

from programs import PROJECT, SAMPLES, run

YAML = (SAMPLES / "inventories/two-node.yml").read_text()
CHECK = "playbooks/_check_inventory.yml"
INI = """[slurm_controller]
node0

[slurm_compute]
node[1:2]

[slurm_compute:vars]
slurm_node={"Sockets": 2, "CoresPerSocket": "10", "threadspercore": 2, "RealMemory": 64000}
slurm_gpus=[{Type: gtx1070, File: /dev/nvidia0}]
slurm_config=
"""


@pytest.fixture
def render(tmp_path):
    def call(inventory, *options, **limits):
        status, output = run(
            "slurmwright", "render", "-i", inventory, "-o", tmp_path / "out", *options, **limits
        )
        return status, output, {path.name: path.read_text() for path in (tmp_path / "out").glob("*")}

    return call


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        path = tmp_path / "site" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def is_the_two_node_cluster(files):
    node = "NodeName=node[1-2] CPUs=40 Sockets=2 CoresPerSocket=10 ThreadsPerCore=2"
    node += " RealMemory=64000 Gres=gpu:gtx1070:1"
    device = "NodeName=node[1-2] Name=gpu Type=gtx1070 Flags=nvidia_gpu_env File=/dev/nvidia0"
    return node in files["slurm.conf"].splitlines() and device in files["gres.conf"].splitlines()


def test_ordinary_typing(render):
    _, _, files = render(SAMPLES / "inventories/as-typed.yml", "--slurm-version", "22.05")
    assert files["slurm.conf"].splitlines()[-5:] == [
        "NodeName=gpu[08-11] CPUs=28 Sockets=2 CoresPerSocket=14 ThreadsPerCore=1 Features=avx2,nvlink "
        "RealMemory=178000 Gres=gpu:v100:8",
        "",
        "# Partitions",
        "PartitionName=short Nodes=gpu[08-11] MaxTime=30 Default=YES",
        "PartitionName=long Nodes=gpu[10-11] MaxTime=8-04:00:00 OverSubscribe=NO PreemptMode=OFF",
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("clean.yml", YAML),
        ("windows.yml", codecs.BOM_UTF8 + YAML.replace("\n", "\r\n").encode()),
        ("hosts", INI),
        ("inventory", codecs.BOM_UTF8 + YAML.encode()),
        ("windows.ini", INI.replace("\n", "\r\n")),
        ("templated.yml", YAML.replace("64000", '"{{ gigabytes * 1000 }}"') + "    gigabytes: 64\n"),
    ],
)
def test_every_form_gives_the_same_cluster(render, saved, name, content):
    status, output, files = render(saved(name, content))
    assert status == 0, output
    assert is_the_two_node_cluster(files)


def test_a_folder_with_group_vars_and_a_vault(render, saved):
    folder = saved("hosts.yml", YAML).parent
    secret = saved("group_vars/all.yml", "slurm_config: {KillWait: 5}\n")
    password = saved(".password", "only for this test")
    assert run("ansible-vault", "encrypt", "--vault-password-file", password, secret)[0] == 0
    assert "--vault-password-file" in render(folder)[1]
    files = render(folder, "--vault-password-file", password)[2]
    assert is_the_two_node_cluster(files)
    assert "KillWait=5" in files["slurm.conf"]


def test_a_vaulted_value_without_the_password_says_how_to_give_it(render, saved):
    folder, password = saved("hosts.yml", YAML).parent, saved(".password", "only for this test")
    options = ("--vault-password-file", password, "--name", "slurm_cluster_name", "hpc")
    assert (
        run("ansible-vault", "encrypt_string", "--output", saved("group_vars/all.yml", ""), *options)[0] == 0
    )
    assert "ANSIBLE_VAULT_PASSWORD_FILE" in render(folder)[1]


def test_a_dynamic_inventory(render, saved):
    listing = '{"slurm_controller": ["head"], "slurm_compute": ["n1"], "_meta": {"hostvars": {}}}'
    script = saved("dynamic", f"#!/bin/sh\necho '{listing}'\n")
    script.chmod(0o755)
    assert "NodeName=n1\n" in render(script)[2]["slurm.conf"]


def test_it_says_what_it_left_to_detection(render):
    status, output, _ = render(PROJECT / "inventories/minimal.yml")
    assert status == 0
    assert "Left to detection: GPUs of gpu[01-04]" in output


def test_the_slurm_variables_that_are_not_ours_are_named(render, saved):
    inventory = saved("hosts", INI + "slurm_ntp_servers=a\nslurm_exporter_port=1\nother=2\n")
    note = "Not Slurmwright's, and left to your own roles: slurm_exporter_port, slurm_ntp_servers "
    assert note in render(inventory)[1]
    assert note.partition(": ")[2].strip() in run("ansible-playbook", "-i", inventory, CHECK)[1]
    assert "your own roles" not in run("ansible-playbook", "-i", saved("hosts", INI), CHECK)[1]


def test_a_variable_that_uses_facts_is_refused_with_the_reason(render, saved):
    inventory = saved("hosts", INI + "slurm_packages=linux-headers-{{ ansible_facts.kernel }}\n")
    assert "Slurmwright's variables cannot use facts" in render(inventory)[1]


def test_it_does_not_overwrite_someone_elses_slurm_conf(render, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/slurm.conf").write_text("mine")
    status, _, files = render(SAMPLES / "inventories/two-node.yml")
    assert (status, files) == (1, {"slurm.conf": "mine"})


@pytest.mark.parametrize(
    ("sample", "words"),
    [
        ("dangerous-path", ["SlurmdSpoolDir", "folder of the system"]),
        ("misspelt-key", ["SlurmdTimout", "did you mean SlurmdTimeout?"]),
        ("removed-key", ["FastSchedule", "removed", "config_overrides"]),
        ("same-device-twice", ["/dev/nvidia1 "]),
        ("second-line", ["MailDomain", "line break"]),
        ("unknown-node", ["slurm_partitions.gpu", "node7"]),
        ("unquoted-time", ["MaxTime", "quotes"]),
    ],
)
def test_refused_samples(render, sample, words):
    status, output, files = render(SAMPLES / f"refused/{sample}.yml")
    assert (status, files) == (1, {})
    assert all(word in output for word in words), output


@pytest.mark.parametrize(
    ("sample", "words"),
    [
        ("weekly-until", ["class.EndTime", "109 days"]),
        (
            "cannot-work",
            ["visoin", "Did you mean vision?", "scavenger.DefMemPerGPU", "scavenger.DefCPUPerGPU"],
        ),
    ],
)
def test_warned_samples(render, sample, words):
    status, output, _ = render(SAMPLES / f"warned/{sample}.yml")
    assert status == 0
    assert all(word in output for word in words), output


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("missing.yml", None, "inventories/minimal.yml"),
        ("empty.yml", "", "lists no hosts"),
        ("bom.ini", codecs.BOM_UTF8 + INI.encode(), "byte order mark"),
        ("wide.yml", YAML.encode("utf-16"), "UTF-16"),
        ("broken.yml", YAML + "    slurm_partitions: {a: {Nodes: node[1-2]}}\n", "line 12"),
        ("broken.ini", INI + "[slurm_login\n", "does not parse"),
        ("misindented.yml", YAML.replace("  vars:", "  var:"), "unexpected key (var)"),
        ("twice.yml", YAML + "    slurm_gpus: []\n", "duplicate"),
        ("slip.yml", YAML + "    slrum_partitions: {}\n", "did you mean slurm_partitions?"),
        ("undefined.yml", YAML.replace("64000", '"{{ nothing }}"'), "'nothing' is undefined"),
        ("headless.ini", "[slurm_compute]\nnode1\n", "no controller"),
        ("hosts.YML", YAML, "End its name with .yml"),
        ("backwards.yml", YAML.replace("[1:2]", "[2:1]"), "node[2:1] runs backwards"),
        ("dash.yml", YAML.replace("[1:2]", "[1-2]"), "with a colon"),
        ("huge.yml", YAML.replace("[1:2]", "[1:99999999]"), "65,536"),
        ("product.ini", INI.replace("[1:2]", "[1:999]n[1:999]"), "65,536"),
        ("sum.ini", INI.replace("node[1:2]", "a[1:33000]\nb[1:32537]"), "65,536"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_render_and_site_refuse_the_same_files(render, saved, tmp_path, name, content, message):
    path = tmp_path / name if content is None else saved(name, content)
    for status, output, *_ in (
        render(path, timeout=20),
        run("ansible-playbook", "-i", path, "site.yml", timeout=20),
    ):
        assert status != 0
        assert message in output
        assert "Probe each host" not in output


@pytest.mark.parametrize("name", ["all.yml", "all/more.yml", "slurm_compute.yml"])
@pytest.mark.parametrize(
    ("content", "key"),
    [
        ("slurm_accounting: true\nother: 1\nslurm_accounting: true\n", "slurm_accounting"),
        ("own_role:\n  port: 1\n  port: 2\n", "port"),
    ],
)
def test_a_key_that_is_pasted_twice_is_refused_with_its_file_and_line(render, saved, name, content, key):
    inventory = saved("hosts.yml", YAML)
    saved(f"group_vars/{name}", content)
    for status, output, *_ in (render(inventory), run("ansible-playbook", "-i", inventory, CHECK)):
        assert status != 0
        assert f"group_vars/{name}, line 3" in " ".join(output.split())
        assert f"{key} is given twice" in " ".join(output.split())
