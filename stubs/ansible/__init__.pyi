# For mypy alone, since Ansible ships no types. The link in module_utils/ puts our code where hosts import it.
from typing import Any

def __getattr__(name: str) -> Any: ...
