from pathlib import Path

import ansible.module_utils
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=200)
settings.load_profile("seeded")

# Ansible does the same when it packs a module.
ansible.module_utils.__path__.append(str(Path(__file__).parents[1] / "module_utils"))
