import subprocess
import sys

import pytest

from slurmwright._ansible.programs import program_files
from slurmwright._base.templating import MARKER


@pytest.mark.parametrize("module", ["health.program", "repair.program", "gpus.mig"])
def test_a_program_has_all_that_it_imports(tmp_path, module):
    *library, launcher = program_files(module, "name")
    for file in library:
        path = tmp_path / file["path"].removeprefix("/usr/local/lib/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(file["content"])
    script = (
        launcher["content"].replace("/usr/local/lib", str(tmp_path)).replace("main())", "not callable(main))")
    )
    done = subprocess.run([sys.executable, "-IS", "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert launcher["path"] == "/usr/local/sbin/name"
    assert all(file["content"].startswith(MARKER) for file in library)
