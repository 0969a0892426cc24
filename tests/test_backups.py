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
from slurmwright._model.archive import read_archive
from slurmwright._model.values import BadValue

SAMPLE = Path(__file__).parent / "samples/backup-format-1"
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
