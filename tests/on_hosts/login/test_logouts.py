from pathlib import Path

import pytest
from ansible.module_utils._slurmwright import process

from hostkit import fails
from roles.logouts.library import slurmwright_logind

ASK = (
    "busctl get-property org.freedesktop.login1 /org/freedesktop/login1 org.freedesktop.login1.Manager "
    "RemoveIPC"
)
RELOAD = "systemctl kill --signal=HUP systemd-logind"


@pytest.fixture(autouse=True)
def logind(host):
    host.programs.script("systemctl daemon-reload")
    host.programs.script("systemctl show", "ActiveState=active\n")
    host.programs.script(RELOAD)


def test_logind_is_told_until_it_confirms(host):
    host.programs.script(ASK, "b true\n", "b true\n", "b false\n")
    assert host.run_module(slurmwright_logind)["changed"]
    assert not host.run_module(slurmwright_logind)["changed"]
    assert host.programs.ran(RELOAD) == [RELOAD]


@pytest.mark.parametrize("answer", ["b true\n", fails()])
def test_one_that_does_not_confirm_fails_the_run(host, answer):
    host.programs.script(ASK, answer)
    assert "does not confirm RemoveIPC=no" in host.run_module(slurmwright_logind)["msg"]


def test_its_files_are_written_before_the_reload_but_not_in_check_mode(host):
    host.programs.script(ASK, "b false\n")
    host.programs.script("systemctl daemon-reload", lambda call: Path("/etc/logind.conf").read_text())
    files = [{"path": "/etc/logind.conf", "content": "RemoveIPC=no"}]
    assert host.run_module(slurmwright_logind, check_mode=True, files=files)["changed"]
    assert host.programs.ran() == []
    assert [host.run_module(slurmwright_logind, files=files)["changed"] for _ in range(2)] == [True, False]


def test_one_that_does_not_run_is_not_started(host):
    host.programs.script("systemctl show", "ActiveState=inactive\n")
    assert not host.run_module(slurmwright_logind)["failed"]


def test_a_failed_reload_fails_the_run(host):
    host.programs.script("systemctl daemon-reload", fails("no space"))
    assert "no space" in host.run_module(slurmwright_logind)["msg"]


def test_a_detached_process_leaves_the_login_session(host, monkeypatch):
    monkeypatch.setattr(process.os, "fork", lambda: 42)
    host.programs.script("busctl call org.freedesktop.systemd1")
    process.detach(pytest.fail)
    (call,) = host.programs.ran()
    assert call.endswith("StartTransientUnit ssa(sv)a(sa(sv)) slurmwright-42.scope fail 1 PIDs au 1 42 0")
