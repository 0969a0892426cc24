import shlex
import subprocess

import pytest

from accountkit import recipe
from labkit import PROJECT

BASE, PASSWORD = "dc=example,dc=org", "s3cret #1; $HOME"
PHYSICS, CAMPUS, STAFF = 5000, 5100, 5200
LDAP = f"LDAPTLS_CACERT=/srv/site/cert.pem ldapmodify -a -x -D cn=reader,{BASE} -w {shlex.quote(PASSWORD)} -H"


class Campus:
    """The site's servers, its roster, and the variables that every run of the term gets."""

    def __init__(self, lab, folder):
        self.lab, self.server, self.password = lab, lab.root("node2"), PASSWORD
        self.key, address = (lab.folder / "id_ed25519.pub").read_text().strip(), lab.members["node2"]
        # The server will hang, which Debian 12's sssd outlives only with STARTTLS.
        scheme = "ldap" if lab.system == "debian12" else "ldaps"
        self.uri, self.roster, self._uid = f"{scheme}://{address}", folder / "cs231.csv", 5000
        self.server.write("start-servers", (PROJECT / "molecule/_shared/start-servers").read_text())
        (folder / "ca.pem").write_text(self.server.output(f"bash start-servers {address}", 300))
        research, teaching = recipe("A lab"), recipe("A class")
        # This directory has one research group.
        del research["slurm_accounts"]["vision"]
        teaching["slurm_rosters"]["cs231"]["file"] = str(self.roster)
        self.variables = research | teaching
        self.variables["slurm_accounts"] = research["slurm_accounts"] | teaching["slurm_accounts"]
        self.variables["slurm_config"]["MailDomain"] = "example.org"
        self.variables |= {
            "slurm_directory": {
                **{"uri": self.uri, "base": BASE, "groups": ["physics"]},
                **{"bind_dn": f"cn=reader,{BASE}", "bind_password": PASSWORD},
            },
            "slurm_ca_bundle": str(folder / "ca.pem"),
            "slurm_mail_relay": f"{address}:2525",
            "slurm_admin_groups": ["hpc-staff"],
            "slurm_partitions": {"main": {"Default": True}, "members": {"AllowGroups": "physics"}},
        }

    def edit(self, ldif):
        self.server.output(f"printf %s {shlex.quote(ldif)} | {LDAP} {self.uri}")

    def add_group(self, name, gid):
        self.edit(f"dn: cn={name},{BASE}\nobjectClass: posixGroup\ncn: {name}\ngidNumber: {gid}\n")

    def add_users(self, *names, gid=CAMPUS, group=None, more=""):
        entries = []
        for name in names:
            self._uid += 1
            entries += [
                f"dn: uid={name},{BASE}\nobjectClass: account\nobjectClass: posixAccount\n"
                f"objectClass: extensibleObject\nuid: {name}\ncn: {name}\nuidNumber: {self._uid}\n"
                f"gidNumber: {gid}\nhomeDirectory: /home/{name}\nloginShell: /bin/bash\n"
                f"sshPublicKey: {self.key}\n{more}"
            ]
        self.edit("\n".join(entries))
        if group:
            self.change_members("add", *names, group=group)

    def change_members(self, verb, *names, group="physics"):
        members = "".join(f"memberUid: {name}\n" for name in names)
        self.edit(f"dn: cn={group},{BASE}\nchangetype: modify\n{verb}: memberUid\n{members}")

    def enrol(self, *names):
        """As a German Excel saves it."""
        rows = [
            "CS 231;;;",
            ";;;",
            "Name;Grade;Username;SSH_Key",
            *(f"Zoë {n};1,0;{n};{self.key}" for n in names),
        ]
        self.roster.write_text("".join(f"{row}\r\n" for row in rows), "utf-8-sig")

    def site(self, *options, **variables):
        return self.lab.site(*options, **self.variables | variables)

    def failure(self, *options, **variables):
        return self.lab.failure("site", *options, **self.variables | variables)

    def can_log_in(self, user, host="node0"):
        trust = [
            "-i",
            self.lab.folder / "id_ed25519",
            "-o",
            f"UserKnownHostsFile={self.lab.folder}/known_hosts",
        ]
        command = ["ssh", *trust, "-o", "BatchMode=yes", f"{user}@{self.lab.members[host]}", "whoami"]
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip() == user

    def accounts_of(self, user):
        return self.lab.root("node0").output(f"sacctmgr -nP show assoc user={user} format=account").split()

    def make_a_pass(self):
        """What the timer does each minute. Returns the faults."""
        return self.lab.root("node0").run("slurmwright-people", 300).stderr


@pytest.fixture(scope="session")
def campus(lab, tmp_path_factory):
    made = Campus(lab, tmp_path_factory.mktemp("site"))
    for name, gid in (("physics", PHYSICS), ("campus", CAMPUS), ("hpc-staff", STAFF)):
        made.add_group(name, gid)
    made.add_users("ada", "Carol", group="physics")
    made.add_users("primary", gid=PHYSICS)
    made.add_users("lapsed", group="physics", more="shadowExpire: 1\n")
    made.add_users("stranger", "visitor")
    made.add_users("boss", gid=STAFF)
    made.enrol("assistant1", "bea", "cem", "visitor")
    return made
