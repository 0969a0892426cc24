"""Rosters and a directory, for tests of the plan and of the hosts."""

import json
import pwd

from hostkit import Answer, fails

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl key"
PART = {"is_primary": True, "is_controller": True, "follows_directory": True, "shared_homes": []}
GROUPS = {"named": ["physics"], "admin_groups": [], "admin_users": [], "watched": [], "admitting": []}


def enrolment(members=(), ends="", uids=None, **more):
    """With one roster, cs, whose members all have local accounts."""
    made = {
        "rosters": {
            "cs": {"gid": 70000, "ends": ends, "members": list(members), "staff": [], "is_reserved": False}
        },
        "uids": {name: uid for uid, name in enumerate(members, 70001)} if uids is None else uids,
        "local": {name: {"comment": "", "ssh_keys": []} for name in members},
        **{
            "guests": [],
            "home_folder": "/home",
            "declared": [],
            "absent": [],
            "admins": {},
            "directory": None,
        },
    }
    return json.loads(json.dumps(made | more))


class Sssd:
    """getent, sss_cache and sssctl over a directory. While it is down, they answer from the cache."""

    def __init__(self, host):
        self._host, self.is_up, self.groups, self._users, self._cache = host, True, {}, {}, {}
        host.write("/etc/nsswitch.conf", "passwd: files [NOTFOUND=continue] systemd sss\n")
        host.programs.script("sss_cache")
        host.programs.script("getent -s sss", self._getent)
        host.programs.script(
            "sssctl group-show", lambda _: f"expiration time: {'soon' if self.is_up else 'Expired'}"
        )
        host.programs.script("ldapsearch", self._search)

    def add(self, *names, gid=100, uid=None, group=None):
        for name in names:
            self._users[name] = number, _ = uid or 5001 + len(self._users), gid
            self._host.users[name] = pwd.struct_passwd(
                (name, "*", number, gid, "", f"/home/{name}", "/bin/sh")
            )
        if group:
            self.groups.setdefault(group, []).extend(names)

    def lose_cache(self):
        self._cache.clear()

    def _getent(self, call):
        database, keys = call.words[3], call.words[5:]
        if self.is_up:
            self._cache = {
                "group": [f"{name}:*:5000:{','.join(members)}" for name, members in self.groups.items()],
                "passwd": [f"{name}:*:{uid}:{gid}:::" for name, (uid, gid) in self._users.items()],
            }
        lines = [line for line in self._cache.get(database, ()) if set(line.split(":")[0:3:2]) & set(keys)]
        return Answer("".join(f"{line}\n" for line in lines), status=2 * (len(lines) < len(keys)))

    def _search(self, call):
        if not self.is_up:
            return fails("Can't contact LDAP server", 255)
        if call.words[-1] == "cn":
            return "".join(f"cn: {name}\n" for name in self.groups if f"(cn={name})" in call.words[-2])
        asked = call.words[-2]
        return "".join(
            f"uid: {name}\n"
            for name, (uid, gid) in self._users.items()
            if f"(gidNumber={gid})" in asked
            or (
                f"(uid={name})" in asked
                and ("uidNumber" not in asked or f"(uid={name})(uidNumber={uid})" in asked)
            )
        )
