"""Values that YAML or INI would turn into others, and inputs that blow up in size."""

import pytest
from ansible.parsing.dataloader import DataLoader

from builders import lines, refusal
from programs import SAMPLES, run
from slurmwright._ansible import sources
from slurmwright._ansible.typed_values import TypedValues
from slurmwright._base.faults import Report

HOSTS = "slurm_controller: {hosts: {head: }}\nslurm_compute: {hosts: {n1: }}\n"
OCTAL = "slurm_users: {ada: {uid: 02001}}\n"


def multiplied(shape):
    levels = [f"l{n}: &l{n} " + shape % ", ".join([f"*l{n - 1}"] * 9) for n in range(1, 12)]
    return "\n".join(["l0: &l0 {a: b}", *levels, "slurm_config: *l11\n"])


def faults(text, ini_file=None):
    report = Report()
    typed = TypedValues(DataLoader(), report)
    if ini_file:
        ini_file.write_text(text)
        typed.add_inventory(ini_file)
    else:
        typed.add_text("all.yml", text)
    typed.refuse_misread()
    typed.refuse_multiplying()
    return str(report.refusal()) if report.has_faults else ""


def site(folder, files):
    for name, text in ({"hosts.yml": HOSTS} | files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / "hosts.yml"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (OCTAL, "slurm_users.ada.uid (all.yml, line 1): with its leading zero, YAML reads 02001 as 1025"),
        ("slurm_uid: 0x10", "0x10 as 16"),
        ("slurm_uid: 2.000", "2.000 as 2.0"),
        ("slurm_config: {KillWait: 1:30}", "1:30 as 90"),
        ("slurm_partitions: {a: {MaxTime: 030}}", "030 as 24"),
        ("slurm_nvidia_driver_version: 535.230", "535.230 as 535.23"),
        ("slurm_software: [{name: nccl, cuda: 12.10}]", "12.10 as 12.1"),
        ("slurm_node: {Features: [2024_01]}", "2024_01 as 202401"),
        ("slurm_node: {Features: [007]}", "007 as 7"),
        ("slurm_node: {Features: [1.0e+3]}", "as 1000.0"),
        ("slurm_node: {Features: [a, null]}", "null as no value"),
        ("slurm_node: {Reason: 2027-01-11T14:00:00}", "as 2027-01-11 14:00:00"),
        ('slurm_node: {Reason: !unsafe "010"}', "010 as 8"),
        ('{"slurm_node": {"Features": [1e3]}}', "1e3 as 1000.0"),
        ('{"slurm_users": {"ada": {}, "ada": {}}}', "ada is given twice"),
        ("slurm_config: {}\nx: 1\nslurm_config: {}", "line 3): slurm_config is given twice"),
        ("slurm_partitions: {010: {}}", "010 as 8"),
        ("slurm_partitions: {null: {}}", "null as no value"),
        ("slurm_accounts: {lab: {Users: {no: {}}}}", "no as False"),
        ("base: &base {Weight: 010}\nslurm_node: {<<: *base}", "slurm_node.Weight (all.yml, line 1)"),
        ('first: 0700\nid: "{{ first }}"\nslurm_uid: "{{ id + 1 }}"', "first (all.yml, line 1)"),
    ],
)
def test_what_yaml_would_change_is_refused(text, message):
    assert message in faults(text)


@pytest.mark.parametrize(
    "text",
    [
        'slurm_users: {ada: {uid: "02001"}, bob: {uid: 2_002}}',
        "slurm_node: {RealMemory: 64_000, Weight: 007, Features: [1e3, 12.9, 2027-01-11]}",
        "slurm_qos: {a: {UsageFactor: 0.50, GrpTRESMins: {cpu: 1_000_000}}}",
        "slurm_cgroup_config: {AllowedRAMSpace: 97.50, ConstrainCores: yes, CgroupPlugin: null}",
        "slurm_reservations: {a: {StartTime: 2027-01-11T14:00:00}}",
        "slurm_partitions: {2080: {MaxTime: 0:30:00}}",
        "motd_mode: 0644\nslurm_guide_notes: motd_mode",
    ],
)
def test_what_means_what_it_says_passes(text):
    assert faults(text) == ""


@pytest.mark.parametrize(
    "text",
    [
        "slurm_config: {JobCompPass: 07654}",
        'vault_it: 07654\nslurm_config: {JobCompPass: "{{ vault_it }}"}',
    ],
)
def test_a_password_is_not_shown(text):
    assert "would change the value" in faults(text)
    assert "7654" not in faults(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[all:vars]\nslurm_nvidia_driver_version = 535.230", "line 2): Ansible reads 535.230 as 535.23"),
        ('n1 a=1 slurm_nvidia_driver_version="535.230" # b', "535.230 as 535.23"),
        ("[all:vars]\nslurm_node={'CPUs': 1, 'CPUs': 2}", "is given twice"),
        ("[all:vars]\nslurm_cluster_name=1e3", "1e3 as 1000.0"),
        ("[all:vars]\nslurm_node={'Reason': 'é', 'Features': ['a', 0x10]}", "0x10 as 16"),
        ("[all:vars]\nslurm_partitions={1_0: {}}", "1_0 as 10"),
    ],
)
def test_what_an_ini_file_would_change_is_refused(tmp_path, text, message):
    assert message in faults(text, tmp_path / "hosts")


def test_quotes_keep_an_ini_value(tmp_path):
    text = "n1 slurm_cluster_name=\"'1.10'\"\n[all:vars]\nslurm_cluster_name='1.10'\n# slurm_uid=0x1"
    assert faults(text, tmp_path / "hosts") == ""


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"slurm_users": "{ada: {uid: 02001}}"}, "in ada.uid, with its leading zero"),
        ({"slurm_config": "{A: &a [*a]}"}, "holds itself"),
        ({"slurm_config": "{MailDomain: 2027-02-30}"}, "does not parse"),
        ({"slurm_config": "[" * 5000}, "limit of 64 levels"),
        ({"slurm_node": {"Sockets": 9000, "CoresPerSocket": 9000}}, "limit of 65,535"),
        ({"slurm_config": {"MaxArraySize": 10**9}}, "limit of 4,000,001"),
        ({"slurm_partitions": {"a": {"AllocNodes": "n[1-99999999]"}}}, "limit of 65,536"),
        ({"slurm_gres": [{"Name": "nic", "File": "/dev/nic[0-99999999]"}]}, "limit of 65,536"),
        ({"slurm_gpus": [{"Count": 1000}] * 2}, "at most 1024"),
    ],
)
def test_values_that_reach_us_as_text_or_are_too_large(variables, message):
    assert message in refusal(**variables)


def test_templates_that_multiply_are_refused():
    levels = "".join(f"l{n + 1}: x" + f"{{{{ l{n} }}}}" * 9 + "\n" for n in range(9))
    assert "limit of 100,000" in faults(levels + "slurm_guide_notes: '{{ l9 }}'")
    assert faults(levels + "slurm_guide_notes: '{{ l3 }}'") == ""


def test_yaml_on_one_line_in_a_file_with_no_suffix(tmp_path):
    assert "as 8" in faults("all: {children: {a: {hosts: {n1: {slurm_uid: 010}}}}}", tmp_path / "hosts")


def test_a_quoted_leading_zero_is_decimal():
    assert "KillWait=10" in lines(slurm_config='{KillWait: "010"}')


def test_a_huge_value_gives_a_short_message():
    assert len(refusal(slurm_uid=["x"] * 100_000)) < 1000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (multiplied("[%s]"), "limit of 1,000,000 values"),
        (f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 1000}]", "limit of 1,000,000 values"),
        ("a: " + "[" * 200_000, "limit of 64 levels"),
        (
            "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(999)),
            "limit of 64 levels",
        ),
        (HOSTS.replace("n1: ", '"n[a:z][a:z][a:z][a:z][a:z]": '), "65,536"),
        (HOSTS.replace("n1: ", '"n[1:99_999_999]": '), "65,536"),
    ],
    ids=range(6),
)
def test_what_would_blow_up_is_refused_before_it_is_loaded(tmp_path, text, message):
    report = Report()
    sources.check_files([site(tmp_path, {"hosts.yml": text})], report)
    assert message in str(report.refusal())


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"host_vars/n1/users.yml": OCTAL}, "users.yml, line 1): with its leading zero"),
        ({"group_vars/all": multiplied("{<<: [%s]}")}, "limit of 1,000,000 values"),
    ],
)
def test_render_and_site_look_at_the_files_beside_the_inventory(tmp_path, files, message):
    inventory = site(tmp_path, files)
    for status, output in (
        run("slurmwright", "render", "-i", inventory, "-o", tmp_path / "out"),
        run("ansible-playbook", "-i", inventory, "site.yml"),
    ):
        assert status != 0
        assert message in output


def test_extra_variables_and_vaults_are_looked_at(tmp_path):
    files = {"more.yml": OCTAL, "group_vars/all.yml": "slurm_gid: 0x10", "password": "only for this test"}
    inventory, vault = site(tmp_path, files), f"--vault-password-file={tmp_path}/password"
    assert run("ansible-vault", "encrypt", vault, tmp_path / "group_vars/all.yml")[0] == 0
    extra = ["-e", f"@{tmp_path}/more.yml", "-e", "{slurm_uid: 0100}"]
    output = run("ansible-playbook", "-i", inventory, "site.yml", vault, *extra)[1]
    assert all(part in output for part in ("02001 as 1025", "0100 as 64", "0x10 as 16")), output


def test_a_group_whose_name_yaml_changes(tmp_path):
    inventory = site(tmp_path, {"hosts.yml": HOSTS + "010: {hosts: {n1: }}"})
    assert (
        "as 8. Fix: Put the name in quotes"
        in run("slurmwright", "render", "-i", inventory, "-o", tmp_path)[1]
    )


def test_files_that_ansible_does_not_load_are_left_alone(tmp_path):
    inventory = site(tmp_path, {"group_vars/all.yml.bak": OCTAL, "host_vars/gone.yml": "mode: 0644"})
    assert run("slurmwright", "render", "-i", inventory, "-o", tmp_path / "out")[0] == 0


@pytest.mark.parametrize(
    ("sample", "words"),
    [("octal-number.yml", ["uid", "no leading zero", "quotes"]), ("recursive-anchor", ["all.yml", "&loop"])],
)
def test_refused_samples(tmp_path, sample, words):
    status, output = run("slurmwright", "render", "-i", SAMPLES / "refused" / sample, "-o", tmp_path)
    assert status == 1
    assert all(word in output for word in words), output
