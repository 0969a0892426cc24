"""Runs the playbooks of the last release, which needs the repository's history."""

import json
import os
import subprocess

from labkit import PROJECT

RELEASE = "94be3fa"


def build_with_release(lab, folder):
    """Builds the cluster, and returns a function that runs a further playbook of the release."""
    packed = subprocess.run(["git", "archive", RELEASE], cwd=PROJECT, check=True, capture_output=True)
    subprocess.run(["tar", "-x", "-C", folder], input=packed.stdout, check=True)
    env = os.environ | {"ANSIBLE_CONFIG": str(folder / "ansible.cfg"), "PYTHONPATH": str(folder / "src")}

    def play(path, *options, **variables):
        command = ["ansible-playbook", "-i", lab.inventory, path, "-e", json.dumps(variables), *options]
        return subprocess.run(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )

    built = play("site.yml")
    assert built.returncode == 0, built.stdout[-4000:]
    assert "ReturnToService=2" in lab.live_files()
    return play
