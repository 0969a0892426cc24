"""Where Ansible looks for roles, so that a site's role and one of ours with the same name are never mixed up.

Ansible has one search path, for a role, its dependencies and whatever it includes. Ours lead it while a
playbook is read. While a site's roles run, it holds the site's folders instead.
"""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar

from ansible import constants, context
from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader
from ansible.playbook.play import Play
from ansible.playbook.role import Role
from ansible.playbook.role.include import RoleInclude
from ansible.plugins.lookup import LookupBase
from ansible.vars.manager import VariableManager

from slurmwright._base.automation import HOME, ROLES, is_our_role
from slurmwright._base.faults import Report, did_you_mean
from slurmwright._base.grouping import grouped
from slurmwright._features.site_roles.settings import SETTING, Hooks


def put_our_roles_first() -> None:
    """So that a role named munge from Galaxy does not stand in for ours."""
    if constants.DEFAULT_ROLES_PATH[:1] != [str(ROLES)]:
        constants.DEFAULT_ROLES_PATH.insert(0, str(ROLES))


def _site_folder() -> Path | None:
    """The folder of the site's own site.yml, unless this runs from a checkout."""
    for playbook in filter(Path.is_file, map(Path, context.CLIARGS.get("args") or ())):
        folder = playbook.absolute().parent.resolve()
        folder = folder.parent if folder.name == "playbooks" else folder
        if folder != HOME:
            return folder
    return None


def _inventory_folders(sources: Iterable[str]) -> list[Path]:
    paths = [path.absolute() for path in map(Path, sources) if path.exists()]
    return [folder for path in paths for folder in (path, path.parent) if folder.is_dir()]


def _folder_of_links(roles: list[Path]) -> Path:
    """Ansible removes it when the run ends."""
    folder = Path(constants.DEFAULT_LOCAL_TMP, "roles-in-checkout")
    folder.mkdir(exist_ok=True)
    for role in roles:
        if not (folder / role.name).is_symlink():
            (folder / role.name).symlink_to(role)
    return folder


class SiteSearch:
    """From `begin` to `end`, Ansible finds roles as it would for a play of the site's own."""

    def __init__(self, loader: DataLoader, inventory_sources: Iterable[str]) -> None:
        self._loader = loader
        self._before = loader.get_basedir(), list(constants.DEFAULT_ROLES_PATH)
        site, inventories = _site_folder(), _inventory_folders(inventory_sources)
        # Ansible always looks in the roles/ of this folder first, and our playbooks/ has none.
        self._playbook_folder = site or HOME / "playbooks"
        for_names = [
            *([site / "roles"] if site else []),
            *map(Path, constants.DEFAULT_ROLES_PATH),
            *(folder / "roles" for folder in inventories),
        ]
        self.folders = [folder for folder in dict.fromkeys(for_names) if folder.resolve() != ROLES]
        if among_ours := [role for role in ROLES.glob("*/") if not is_our_role(role)]:
            self.folders.append(_folder_of_links(among_ours))
        self._for_paths = [site, *inventories] if site else inventories

    def begin(self) -> None:
        self._use(str(self._playbook_folder), [*map(str, self.folders), *map(str, self._for_paths)])

    def end(self) -> None:
        self._use(*self._before)

    def _use(self, playbook_folder: str, roles_path: list[str]) -> None:
        self._loader.set_basedir(playbook_folder)
        constants.DEFAULT_ROLES_PATH[:] = roles_path


class SearchLookup(LookupBase):
    """`lookup('_role_search', 'site')` and `'ours'` switch the search.

    Only the condition of a `meta` task may call it: Ansible works that out in the process that loads roles.
    """

    _active: ClassVar[list[SiteSearch]] = []

    def run(self, terms: list[str], variables: dict[str, Any]) -> list[bool]:
        if terms == ["site"] and not self._active:
            self._active.append(SiteSearch(self._loader, variables["ansible_inventory_sources"]))
        if terms == ["site"]:
            self._active[0].begin()
        elif self._active:
            self._active.pop().end()
        return [True]


def check_site_roles(
    site_roles: dict[str, Hooks],
    sources: list[str],
    variables: VariableManager,
    loader: DataLoader,
    report: Report,
) -> None:
    """Loads each role as the run will, with its dependencies."""
    hosts_by_role = grouped((name, host) for host, own in site_roles.items() for name in chain(*own.values()))
    search = SiteSearch(loader, sources)
    search.begin()
    try:
        for name, hosts in hosts_by_role.items():
            if fault := _fault_of(name, search, variables, loader):
                report.refuse(SETTING, *fault, hosts)
    finally:
        search.end()


def _fault_of(
    name: str, search: SiteSearch, variables: VariableManager, loader: DataLoader
) -> tuple[str, str] | None:
    play = Play.load({"hosts": "all"}, variable_manager=variables, loader=loader)
    try:
        wanted = RoleInclude.load(name, play, variable_manager=variables, loader=loader)
    except AnsibleError:
        return _not_found(name, search)
    folder = Path(wanted.get_role_path())
    if is_our_role(folder):
        return _not_found(name, search)
    try:
        role = Role.load(wanted, play, from_include=True, validate=False)
    except AnsibleError as error:
        reason = " ".join(str(error).split()).rstrip(".")
        return f"Ansible cannot load the role {name}: {reason}", f"Correct it in {folder}."
    if ours := [path.name for path in map(Path, play.role_cache) if is_our_role(path)]:
        cause = f"the role {name} needs the role {ours[0]}, and Ansible would take Slurmwright's own for it"
        return cause, f"Keep your {ours[0]} in a folder of roles_path, or in roles/ beside the inventory."
    if not role.get_task_blocks() and not role.get_direct_dependencies():
        return f"the role {name} has no tasks", f"Write them in {folder}/tasks/main.yml."
    return None


def _not_found(name: str, search: SiteSearch) -> tuple[str, str]:
    if "/" in name:
        fix = "Correct the path. A relative one starts from the site folder, or from the inventory's folder."
        return f"there is no role of yours at {name}", fix
    known = [role.name for folder in search.folders for role in folder.glob("*/") if not is_our_role(role)]
    cause = f"there is no role {name} in {', '.join(map(str, search.folders))}"
    if is_our_role(ROLES / name):
        cause += f", other than Slurmwright's own {name}, which cannot run as one of yours"
    fix = "Put it in one of those folders, give its path, or install it with ansible-galaxy."
    return cause, did_you_mean(name, known) + fix
