"""Where site.yml and the roles are: inside the package, or in the checkout that holds it."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
HOME = _PACKAGE / "_automation" if (_PACKAGE / "_automation").is_dir() else _PACKAGE.parents[1]
