"""Puts finished prefixes in users' reach: their settings, their links and their modules."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from ansible.module_utils._slurmwright import hand_edits
from ansible.module_utils._slurmwright.files import write_atomically
from ansible.module_utils._slurmwright.software.common import link_target, place_link
from ansible.module_utils._slurmwright.software.tree import Prefix
from ansible.module_utils._slurmwright.system import MARKER, read_text


@dataclass
class Publication:
    root: Path
    files: dict[Path, str] = field(default_factory=dict)
    links: dict[Path, str] = field(default_factory=dict)
    defaults: dict[Path, str] = field(default_factory=dict)

    @classmethod
    def of(cls, root: Path, prefixes: list[Prefix], plain_modules: dict[str, str]) -> Publication:
        wanted, modules = cls(root), root / "modulefiles"
        for prefix in prefixes:
            wanted.files.update({prefix.env / name: text for name, text in prefix.plan["settings"].items()})
            wanted.files[modules / f"{prefix}.lua"] = prefix.plan["module"]
            if prefix.origin != "site":
                wanted.links[prefix.public] = f"../{prefix.view.relative_to(root)}"
            if prefix.plan["is_default"]:
                wanted.defaults[modules / prefix.name / "default"] = f"{prefix.label}.lua"
        wanted.files.update({modules / f"{name}.lua": text for name, text in plain_modules.items()})
        return wanted

    def differences(self) -> list[dict[str, str]]:
        """In the form that Ansible's --diff shows."""
        return [
            *(
                {"prepared": f"link {path} to {target}"}
                for path, target in self._wrong(self.links | self.defaults)
            ),
            *(
                {
                    "before_header": str(path),
                    "after_header": str(path),
                    "before": read_text(path) or "",
                    "after": text,
                }
                for path, text in self._outdated()
            ),
            *({"prepared": f"remove the module {path}"} for path in self._withdrawn()),
        ]

    def apply(self) -> None:
        for path, target in self._wrong(self.links):
            place_link(path, target)
        for path, text in self._outdated():
            hand_edits.keep_unless_ours(path)
            write_atomically(path, text.encode(), 0o644)
        for path, target in self._wrong(self.defaults):
            place_link(path, target)
        for path in self._withdrawn():
            path.unlink()
            if link_target(path.with_name("default")) == path.name:
                path.with_name("default").unlink()

    @staticmethod
    def _wrong(links: dict[Path, str]) -> list[tuple[Path, str]]:
        return [(path, target) for path, target in links.items() if link_target(path) != target]

    def _outdated(self) -> list[tuple[Path, str]]:
        return [
            (path, text)
            for path, text in self.files.items()
            if read_text(path) != text or path.stat().st_mode & 0o777 != 0o644
        ]

    def _withdrawn(self) -> list[Path]:
        """Modules of ours that the inventory no longer lists. The site's own stay."""
        found = sorted(self.root.glob("modulefiles/**/*.lua"))
        return [path for path in found if path not in self.files and is_our_module(path)]


def is_our_module(path: Path) -> bool:
    return (read_text(path) or "").startswith(f"-- {MARKER}")
