"""Finding the folder that holds the live queue."""

import pytest
from ansible.module_utils._slurmwright import saved_state
from ansible.module_utils._slurmwright.change import journal
from ansible.module_utils._slurmwright.process import AS_SLURM

from hostkit import HANGS, fails

TEST = "test -e /state/job_state -o -e /state/job_state.old"


@pytest.mark.parametrize(
    ("as_root", "as_slurm", "holds"), [("", fails(), True), (fails(), "", True), (fails(), fails(), False)]
)
def test_a_queue_is_found_where_root_is_squashed(host, as_root, as_slurm, holds):
    host.programs.script(TEST, as_root)
    host.programs.script(" ".join([*AS_SLURM, TEST]), as_slurm)
    assert saved_state.holds_queue("/state") is holds


def test_a_dead_server_is_given_up_and_not_taken_for_an_empty_folder(host):
    host.programs.script(TEST, HANGS)
    with pytest.raises(Exception, match="gave no answer in 20 s"):
        saved_state.holds_queue("/state")


def test_the_live_files_count_first_then_an_open_change_the_last_good_files_and_the_plan(host, slurm):
    host.write("/etc/slurm/slurm.conf", '#StateSaveLocation=/planned\n statesavelocation = "/live"\n')
    journal.save({"files": {"slurm.conf": "StateSaveLocation=/before"}})
    host.write("/var/lib/slurmwright/last-good/slurm.conf", "StateSaveLocation=/good# ours")
    assert (saved_state.live_folder("/planned"), saved_state.live_folder(None)) == (None, None)
    for folder in ("/planned", "/good", "/before", "/live"):
        host.write(f"{folder}/job_state")
        assert saved_state.live_folder("/planned") == folder


def test_an_included_file_may_name_the_folder(host, slurm):
    host.write("/etc/slurm/slurm.conf", "Include paths.conf\n")
    host.programs.script("cat -- /etc/slurm/paths.conf", "StateSaveLocation=/included\n")
    host.write("/included/job_state.old")
    assert saved_state.live_folder(None) == "/included"
