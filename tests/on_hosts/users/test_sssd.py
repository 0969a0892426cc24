"""sssd gets only settings that the server has taken."""

import pytest
from ansible.module_utils.basic import AnsibleModule

from hostkit import fails
from peoplekit import Sssd
from roles.directory.library import slurmwright_sssd

CONF = "/etc/sssd/sssd.conf"
KEYS = {"ldap_uri": "ldap://a", "ldap_search_base": "dc=a", "ldap_default_bind_dn": "cn=reader"}


@pytest.fixture
def sssd(host):
    made = Sssd(host)
    made.add("ada", group="physics")
    return made


@pytest.fixture
def set_up(host, sssd, monkeypatch):
    monkeypatch.setattr(AnsibleModule, "get_bin_path", lambda _, name: None)
    host.mkdir("/tmp")
    for tool in ("sssctl config-check", "sshd -t", "systemctl"):
        host.programs.script(tool)
    host.programs.script(
        "systemctl show",
        "ActiveState=active\nUnitFileState=enabled\nInactiveExitTimestampMonotonic=9000000000\n",
    )
    host.programs.script("sshd -T", "authorizedkeyscommand /usr/bin/sss_ssh_authorizedkeys\n")

    def run(password="hunter2", groups=("physics",), **options):
        server = {"keys": KEYS, "certificates": "PEM\n", "trusts_system": False}
        return host.run_module(
            slurmwright_sssd,
            server=server,
            password=password,
            groups=list(groups),
            system_bundle="/ca",
            **options,
        )

    return run


def test_the_password_is_roots_alone_and_on_no_command_line(host, set_up):
    assert set_up(check_mode=True)["changed"]
    assert host.read(CONF) is None
    assert set_up()["changed"]
    assert ("ldap_default_authtok = hunter2\n" in host.read(CONF), host.access(CONF)) == (
        True,
        "root:root 600",
    )
    [search] = [call for call in host.programs.calls if call.words[0] == "ldapsearch"]
    assert (search.stdin, search.env["LDAPTLS_REQCERT"], "-ZZ" in search.words) == ("hunter2", "demand", True)
    assert "hunter2" not in str(host.programs.ran())
    assert "services" not in host.read(CONF)
    assert not set_up()["changed"]


@pytest.mark.parametrize("cause", ["cannot be searched", "no POSIX group", "sssd objects"])
def test_settings_that_fail_leave_those_that_work(host, sssd, set_up, cause):
    set_up()
    before, sssd.is_up = host.read(CONF), cause != "cannot be searched"
    host.programs.script("sssctl config-check", fails())
    assert cause in set_up("another", ["phisics" if "group" in cause else "physics"])["msg"]
    assert host.read(CONF) == before


def test_on_el_authselect_keeps_its_features_and_is_never_forced(host, set_up):
    host.write("/etc/redhat-release")
    host.write("/etc/nsswitch.conf", "passwd: files\n")
    host.programs.script("authselect")
    host.programs.script("authselect current", "minimal with-faillock\n")
    set_up()
    assert host.programs.ran("authselect select") == ["authselect select sssd with-faillock"]
    assert "services = nss, pam, ssh" in host.read(CONF)
    host.programs.script("authselect current", fails("No existing configuration"))
    assert "authselect does not manage" in set_up()["msg"]


def test_a_local_name_is_hidden_from_sssd_unless_it_is_the_same_person(host, sssd, set_up):
    sssd.add("ops")
    host.write("/etc/passwd", "root:x:0:0:::\nada:x:5001:100:::\nops:x:2100:2100:::\n")
    assert "other people named ops," in set_up(enrolment='{"uids": {"student": 70001}}')["warnings"][0]
    assert "filter_users = munge, ops, root, slurm, student\n" in host.read(CONF)
    sssd.is_up = False
    assert set_up(enrolment='{"uids": {"later": 70002}}')["changed"]
    assert "filter_users = later, munge, ops, root, slurm\n" in host.read(CONF)
