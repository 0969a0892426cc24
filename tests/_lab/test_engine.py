"""An engine that cannot run the lab is refused before any host starts."""

from types import SimpleNamespace

import pytest

from slurmwright._base.faults import Refusal
from slurmwright._lab import engine


def answer_with(monkeypatch, info, component):
    client = SimpleNamespace(info=lambda: info, version=lambda: {"Components": [{"Name": component}]})
    monkeypatch.setattr(engine, "connect", lambda: client)
    return client


@pytest.mark.parametrize(
    ("info", "component", "kind"),
    [
        ({"SecurityOptions": ["name=seccomp", "name=rootless"]}, "Engine", "rootless"),
        ({}, "Podman Engine", "Podman"),
        ({"OperatingSystem": "Docker Desktop"}, "Engine", "Docker Desktop"),
    ],
)
def test_an_unfit_engine_is_named(monkeypatch, info, component, kind):
    answer_with(monkeypatch, info, component)
    with pytest.raises(Refusal, match=f"answers is {kind},"):
        engine.ensure_engine()


def test_docker_engine_as_root_is_used(monkeypatch):
    client = answer_with(monkeypatch, {"SecurityOptions": None, "OperatingSystem": "Debian"}, "Engine")
    assert engine.ensure_engine() is client
