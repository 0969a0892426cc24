"""Which archives a restore takes, and what it may replace."""

import contextlib
import io
import json
import tarfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import built, job, on_system, plan, refusal
from slurmwright._base.values import BadValue
from slurmwright._features.backup.archive import read_archive

SAMPLE = Path(__file__).parents[2] / "samples/backup-format-1"
FILES = {str(path.relative_to(SAMPLE)): path.read_bytes() for path in SAMPLE.rglob("*") if path.is_file()}
WHOLE = {"has_state": True, "has_database": True}


def pack(folder, files=FILES):
    with tarfile.open(folder / "backup.tar.gz", "w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return folder / "backup.tar.gz"


def restore(folder, files=FILES, **options):
    return plan(
        "restore", **{"slurm_restore_from": str(pack(folder, files)), "slurm_accounting": True} | options
    )


def with_manifest(**changes):
    return FILES | {"manifest.json": json.dumps(json.loads(FILES["manifest.json"]) | changes).encode()}


def test_format_1_restores_what_is_missing(tmp_path):
    assert restore(tmp_path)["restores_key"]
    made = restore(tmp_path, probes={"n1": {"munge_key": "newer"}})
    assert (made["restores_state"], made["replaces_database"], made["restores_key"]) == (True, False, False)
    assert not restore(tmp_path, probes=built(live={"has_state": True}))["restores_state"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"slurm_restore_from": None}, "no archive is named"),
        ({"slurm_restore_from": "/none.tar.gz"}, "cannot be read"),
        ({"slurm_restore_from": __file__}, "is not a backup of ours"),
        ({"files": FILES | {"database.sql": b"DROP"}}, "'database.sql' does not match"),
        (
            {"files": {name: FILES[name] for name in FILES if name != "munge.key"}},
            "'munge.key' does not match",
        ),
        ({"files": {"../x": b"", **FILES}}, "is not a backup of ours"),
        ({"files": {"notes": b""}}, "is not a backup of ours"),
        ({"files": with_manifest(format=2)}, "Update Slurmwright"),
        ({"slurm_cluster_name": "other"}, "a backup of the cluster cluster"),
        ({"probes": on_system("debian12", {})}, "made by Slurm 24.11"),
        ({"slurm_accounting": False}, "accounting is off"),
        ({"slurm_restore_overwrite": True}, "names of the parts"),
        ({"slurm_backup_schedule": 1380}, "a time in quotes"),
        ({"probes": built(live=WHOLE)}, "still has all"),
        (
            {"probes": built(live=WHOLE | {"jobs": job(7)}), "slurm_restore_overwrite": "state"},
            "holds 7 (ada",
        ),
    ],
)
def test_a_restore_is_refused_with_its_cause(tmp_path, options, words):
    assert words in refusal(restore, folder=tmp_path, **options)


@given(st.data())
def test_any_cut_or_flipped_bit_is_found(tmp_path_factory, data):
    path = pack(tmp_path_factory.mktemp("damaged"))
    content = bytearray(path.read_bytes())
    # gzip's header holds a time and a file name, which nothing depends on.
    place = data.draw(st.integers(30, len(content) - 1))
    content[place] ^= 1
    path.write_bytes(content[:place] if data.draw(st.booleans()) else content)
    with contextlib.suppress(BadValue):
        read_archive(str(path))
        # Then the bit must have been padding of the compressed stream.
        with tarfile.open(path) as archive:
            assert {member.name: archive.extractfile(member).read() for member in archive} == FILES


def test_the_plan_names_the_archive_and_what_is_to_be_replaced(tmp_path):
    made = restore(tmp_path, probes=built(live=WHOLE), slurm_restore_overwrite="state,database")
    archive = read_archive(made["path"])
    assert (made["sha256"], made["made_at"]) == (archive.sha256, archive.made_at)
    assert (made["restores_state"], made["replaces_database"]) == (True, True)
    alone = restore(tmp_path, probes=built(live=WHOLE | {"jobs": job(7)}), slurm_restore_overwrite="database")
    assert (alone["restores_state"], alone["replaces_database"]) == (False, True)


def without_database():
    listed = json.loads(FILES["manifest.json"])["files"]
    files = with_manifest(files={name: kept for name, kept in listed.items() if name != "database.sql"})
    return {name: content for name, content in files.items() if name != "database.sql"}


SILENT = {"probes": built(live=WHOLE | {"jobs": None}), "slurm_restore_overwrite": "state"}


@pytest.mark.parametrize(
    ("options", "fault", "fix"),
    [
        ({"slurm_restore_from": None}, "slurm_restore_from: no archive", "Add -e slurm_restore_from=PATH."),
        ({"slurm_cluster_name": "other"}, "slurm_restore_from: it is a backup of", "Name another archive"),
        (
            {"probes": on_system("debian12", {})},
            "slurm_restore_from: it was made by",
            "Rebuild the controller",
        ),
        (
            {"slurm_accounting": False},
            "slurm_restore_from: it holds a database",
            "Set slurm_accounting: true.",
        ),
        (
            {"probes": built(live=WHOLE)},
            "slurm_restore_from: the controller still has",
            "To go back all the same",
        ),
        ({"outside": ["n2"]}, "--limit: a restore needs every host", "Run without it."),
        ({"probes": {"n2": {"identity": "machine of n1"}}}, "identity (n[1-2]): these", "Check ansible_host"),
        (
            {"probes": {"n2": {"unlisted_controllers": ["old"]}}},
            "slurm_controller: it leaves out",
            "List it again",
        ),
        (
            {"files": without_database(), "slurm_restore_overwrite": "database"},
            "slurm_restore_overwrite: the archive holds no database",
            "Take database out.",
        ),
        (
            {"probes": built(live={"jobs": job(7)})},
            "slurm_restore_overwrite: the archive's queue would replace",
            "Let the queue empty.",
        ),
        (
            SILENT,
            "slurm_restore_overwrite: slurmctld does not answer, so the saved queue that would be replaced "
            "may hold jobs.",
            "Start slurmctld with site.yml",
        ),
    ],
)
def test_a_refusal_names_the_setting_and_the_fix(tmp_path, options, fault, fix):
    text = refusal(restore, folder=tmp_path, **options)
    assert f"- {fault}" in text
    assert f"Fix: {fix}" in text


def test_a_queue_that_cannot_be_read_is_replaced_only_by_consent_or_to_finish_a_restore(tmp_path):
    running = SILENT | {"probes": SILENT["probes"] | {"n2": {"running_jobs": ["4"]}}}
    assert "may hold jobs, among them 4 (on n2, running)." in refusal(restore, folder=tmp_path, **running)
    assert restore(tmp_path, slurm_allow_job_loss=True, **running)["restores_state"]
    unfinished = built(live=WHOLE | {"jobs": None, "restore": "cut short"})
    assert restore(tmp_path, **SILENT | {"probes": unfinished})["restores_state"]
    assert not restore(tmp_path, probes=unfinished)["restores_state"]


def test_only_restore_yml_restores():
    left = {state: built(live={"restore": state}) for state in ("unpacked", "cut short")}
    made = plan("hosts", left["unpacked"])
    assert (made["is_restoring"], made["discards_restore"]) == (False, True)
    assert "Run playbooks/restore.yml again" in refusal(plan, probes=left["cut short"])
    for probes in left.values():
        made = plan("hosts", probes, run=("restore", None))
        assert (made["is_restoring"], made["discards_restore"]) == (True, False)


def test_the_plan_says_which_jobs_run_and_which_nodes_could_not_say(tmp_path):
    made = restore(tmp_path, probes={"n1": {"running_jobs": ["7"]}, "n2": {"running_jobs": None}})
    assert (made["running_jobs"], made["unasked_nodes"], made["may_lose_jobs"]) == (["7"], ["n2"], False)
    assert (made["cluster"], made["database_port"]) == ("cluster", "6819")
    assert made["made_at_seconds"] == read_archive(made["path"]).made_at_seconds
