"""Where site.yml and the roles are: inside the package, or in the checkout that holds it."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
HOME = _PACKAGE / "_automation" if (_PACKAGE / "_automation").is_dir() else _PACKAGE.parents[1]
ROLES = HOME / "roles"


def is_our_role(folder: Path) -> bool:
    """In a checkout, a site may keep its own roles among ours."""
    spec = folder.resolve() / "meta/argument_specs.yml"
    return spec.parent.parent.parent == ROLES and spec.is_file() and "author: Slurmwright" in spec.read_text()


def our_roles() -> list[Path]:
    return sorted(filter(is_our_role, ROLES.iterdir()))
