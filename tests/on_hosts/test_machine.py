"""What a host says of itself with no controller to ask."""

from ansible.module_utils._slurmwright import machine

from hostkit import fails

PS = "ps --no-headers -ww --User=root --format=args"
UUID = "/sys/class/dmi/id/product_uuid"


def test_an_identity_never_changes_since_the_controller_has_it_on_record(host):
    host.write("/etc/machine-id", "0123abcd\n")
    assert machine.identity() == "02ec7272cc4e2df9"
    host.write(UUID, "4567-ef\n")
    assert machine.identity() == "a15a4dc5130b72d2"


def test_running_jobs_are_those_with_a_step_of_roots(host):
    steps = ["[10.batch]", "[10.extern]", "[9.0]", "[slurmstepd.scope]"]
    host.programs.script(PS, "".join(f"slurmstepd: {step}\n" for step in steps) + "grep slurmstepd: [7.0]\n")
    assert machine.running_jobs() == ["9", "10"]
    assert host.programs.ran() == [PS]


def test_processes_that_cannot_be_listed_are_not_an_idle_node(host):
    host.programs.script(PS, "/sbin/init\n", fails())
    assert (machine.running_jobs(), machine.running_jobs()) == ([], None)


def test_a_configless_node_knows_its_controllers_too(host):
    assert machine.controllers() == []
    host.write(
        "/run/slurm/conf/slurm.conf",
        "#SlurmctldHost=gone\n slurmctldhost = a(192.0.2.1)#x\nSlurmctldHost=b\n",
    )
    assert machine.controllers() == ["a(192.0.2.1)", "b"]
    host.write("/etc/slurm/slurm.conf", "SlurmctldHost=own\n")
    assert machine.controllers() == ["own"]


def test_only_a_dropped_controller_that_still_answers_is_named(host):
    host.write("/etc/slurm/slurm.conf", "SlurmctldHost=a(192.0.2.1)\nSlurmctldHost=b\nSlurmctldHost=c\n")
    assert machine.unlisted_controllers_that_answer(["a", "b", "c"]) == []
    assert host.programs.ran() == []
    up = "Slurmctld(primary) at a is UP\nSlurmctld(backup1) at b is DOWN\nSlurmctld(backup2) at c is UP\n"
    host.programs.script("scontrol ping", fails()._replace(out=up))
    assert machine.unlisted_controllers_that_answer(["c"]) == ["a"]
