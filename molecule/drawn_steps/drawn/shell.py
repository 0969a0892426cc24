"""Commands on the lab's hosts, through Docker and not through Ansible or SSH."""

import docker


class Hosts:
    def __init__(self, lab):
        self._lab = lab
        self.docker = docker.from_env(timeout=900, max_pool_size=32).api

    def container(self, host):
        return f"slurmwright-{self._lab}-{host}"

    def run(self, script, host="node0", seconds=120):
        """The exit status and the output of a bash script, run as root."""
        command = ["timeout", "--kill-after=5", str(seconds), "bash", "-c", script]
        started = self.docker.exec_create(self.container(host), command)
        output = self.docker.exec_start(started).decode(errors="replace")
        return self.docker.exec_inspect(started)["ExitCode"], output

    def output(self, script, host="node0", seconds=120):
        status, output = self.run(script, host, seconds)
        if status:
            raise CommandFailed(f"{host}: status {status} from {script.strip()[:200]!r}: {output[-400:]}")
        return output


class CommandFailed(Exception):
    pass
