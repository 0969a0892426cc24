#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: slurmwright_files
short_description: Write and remove many files in one call
description:
  - A loop over C(copy) would cost several calls for each file.
  - A copy of each file that is overwritten or removed goes to /var/lib/slurmwright/replaced, unless it is as
    the last run left it.
options:
  files:
    description: Each has a C(path) and a C(content), and gets owner root and mode 0644, or 0755 if it is a
      script. With no content, a file that we wrote is removed.
    type: list
    elements: dict
    default: []
  create_if_missing:
    description: Folders and empty files that the admin may have placed anywhere, such as /var/log. One that
      exists is left exactly as it is.
    type: list
    elements: dict
    default: []
  put_away:
    description: Files to move to /var/lib/slurmwright/replaced.
    type: list
    elements: path
    default: []
  remove:
    description: Files that carry no marker, at paths that only we use.
    type: list
    elements: path
    default: []
  private:
    description: Contents by path. Only root and the user slurm can read them, and no diff or log shows them.
    type: dict
    default: {}
  change:
    description: The id of the open change, if the files are to be put back when that fails.
    type: str
"""

from typing import TypedDict

from ansible.module_utils._slurmwright import managed_files
from ansible.module_utils._slurmwright.typed_dicts.files import ManagedFile, PathToCreate
from ansible.module_utils.basic import AnsibleModule


class Options(TypedDict):
    files: list[ManagedFile]
    create_if_missing: list[PathToCreate]
    put_away: list[str]
    remove: list[str]
    private: dict[str, str]
    change: str | None


def main() -> None:
    module: AnsibleModule[Options] = AnsibleModule(
        argument_spec={
            "files": {"type": "list", "elements": "dict", "default": []},
            "create_if_missing": {"type": "list", "elements": "dict", "default": []},
            "put_away": {"type": "list", "elements": "path", "default": []},
            "remove": {"type": "list", "elements": "path", "default": []},
            "private": {"type": "dict", "default": {}, "no_log": True},
            "change": {"type": "str"},
        },
        supports_check_mode=True,
    )
    options = module.params
    written, diff = managed_files.update(
        options["files"],
        module.check_mode,
        create_if_missing=options["create_if_missing"],
        put_away=options["put_away"],
        remove=options["remove"],
        private_files=options["private"],
        change=options["change"],
    )
    module.exit_json(changed=bool(diff), written=written, diff=diff)


if __name__ == "__main__":
    main()
