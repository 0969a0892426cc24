"""`slurmwright init`, and the folder that it makes. The scenario `installed` builds clusters from one."""

import configparser
import shutil

import pytest

from programs import PROJECT, SAMPLES, run
from slurmwright._cli import main


@pytest.fixture
def site(tmp_path):
    assert main(["init", str(tmp_path / "my site")]) == 0
    return tmp_path / "my site"


def contents(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def settings(folder):
    parser = configparser.ConfigParser()
    parser.read(folder / "ansible.cfg")
    return {key: value for section in parser.values() for key, value in section.items()}


def test_it_has_each_playbook_and_names_no_path(site):
    jobs = {path.name for path in PROJECT.glob("playbooks/[!_]*")}
    assert {path.name for path in site.glob("playbooks/*")} == jobs
    assert not [name for name, text in contents(site).items() if str(PROJECT) in text or str(site) in text]


def test_its_settings_are_the_checkouts_without_the_folders(site):
    folders = [path.name for path in PROJECT.glob("*/")]
    ours = {key: value for key, value in settings(PROJECT).items() if value not in folders}
    ours["enable_plugins"] = ours["enable_plugins"].replace("_slurm_guard", "slurmwright.cluster.guard")
    assert settings(site) == ours


def test_a_second_init_adds_what_is_missing_and_changes_nothing_else(site):
    (site / "site.yml").write_text("mine")
    before = contents(site)
    (site / "playbooks/doctor.yml").unlink()
    assert main(["init", str(site)]) == 0
    assert contents(site) == before


@pytest.mark.parametrize("name", ["all.yaml", "all/mine.yml", "all"])
def test_it_hides_none_of_the_sites_settings(tmp_path, name):
    own = tmp_path / "group_vars" / name
    own.parent.mkdir(parents=True)
    own.write_text("slurm_cluster_name: mine")
    assert main(["init", str(tmp_path)]) == 0
    assert list(contents(tmp_path / "group_vars")) == [name]


def test_a_file_is_refused(tmp_path, capsys):
    (tmp_path / "notes").write_text("mine")
    assert main(["init", str(tmp_path / "notes")]) == 1
    assert "is a file" in capsys.readouterr().err


@pytest.mark.parametrize("imported_to", [".", "inventory"])
def test_it_takes_up_an_imported_inventory(tmp_path, imported_to):
    site = tmp_path / "site"
    assert main(["import", str(SAMPLES / "handbuilt/split/slurm.conf"), "-o", str(site / imported_to)]) == 0
    assert main(["init", str(site)]) == 0
    status, output = run("ansible-inventory", "--list", folder=site)
    assert (status, '"slurm_take_over": true' in output) == (0, True)


def test_the_commented_settings_are_accepted(site):
    for name in ("inventory.yml", "group_vars/all.yml"):
        lines = (site / name).read_text().splitlines()
        (site / name).write_text("\n".join(line.replace("# ", "") for line in lines if ":" in line))
    assert run("slurmwright", "render", "-i", "inventory.yml", "-o", "out", folder=site)[0] == 0


def test_a_folder_of_format_1_reaches_our_roles_and_not_the_sites(tmp_path, monkeypatch):
    site = shutil.copytree(SAMPLES / "site-folder-1", tmp_path / "site")
    (site / "galaxy/inventory_check/tasks").mkdir(parents=True)
    (site / "galaxy/inventory_check/tasks/main.yml").write_text("- fail: {msg: the site's own}")
    monkeypatch.setenv("ANSIBLE_ROLES_PATH", str(site / "galaxy"))
    status, output = run("ansible-playbook", "playbooks/doctor.yml", folder=site)
    assert status != 0
    assert "the inventory lists no hosts" in output


def test_a_folder_from_a_later_release_is_refused(site):
    (site / "site.yml").write_text((site / "site.yml").read_text().replace("format=1", "format=2"))
    assert "Upgrade the package" in run("ansible-playbook", "site.yml", folder=site)[1]


def test_an_endless_range_is_refused_at_once(site):
    (site / "inventory.yml").write_text("slurm_compute:\n  hosts:\n    node[1:99999999]:\n")
    assert "Correct the ranges" in run("ansible-playbook", "site.yml", folder=site)[1]


def test_settings_that_another_inventory_hides_are_refused(site, tmp_path):
    hidden, other = site / "group_vars/slurm_compute.yml", tmp_path / "other.yml"
    hidden.write_text("slurm_accounting: true")
    hosts = "{hosts: {head: {ansible_host: 127.0.0.1, ansible_port: 9}}}"
    other.write_text(f"slurm_controller: {hosts}\nslurm_compute: {hosts}")
    status, output = run("ansible-playbook", "-i", other, "site.yml", folder=site)
    hidden.unlink()
    assert status != 0
    assert "slurm_compute.yml: it is not beside this run's inventory" in output
