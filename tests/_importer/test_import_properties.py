"""The importer on generated clusters and on mangled files."""

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from builders import cluster
from importkit import SAMPLES, there_and_back, write
from slurmwright._base.faults import Refusal
from slurmwright._base.hostlist import natural_order
from slurmwright._cluster.render_conf import render_files
from slurmwright._importer.command import inventory_files
from slurmwright._importer.layout import ranges

pytestmark = pytest.mark.filterwarnings("ignore:AnsibleCollectionFinder has already been configured")

PATIENT = {"suppress_health_check": [HealthCheck.function_scoped_fixture, HealthCheck.too_slow]}


NAMES = st.builds(
    lambda stem, number, width, end: f"{stem}{number:0{width}}{end}",
    st.sampled_from(["n", "gpu-", "r1n"]),
    st.integers(0, 12) | st.integers(98, 101),
    st.integers(1, 3),
    st.sampled_from(["", "", ".lab"]),
)
TEXT = st.text(st.sampled_from("ab #\\=é'%:"), min_size=1, max_size=8).filter(str.strip)
NODE = st.fixed_dictionaries(
    {
        "slurm_node": st.fixed_dictionaries(
            {},
            optional={
                "CoresPerSocket": st.sampled_from([1, 8]),
                "Sockets": st.just(2),
                "ThreadsPerCore": st.sampled_from([1, 2]),
                "RealMemory": st.sampled_from(["64G", 1000]),
                "Features": st.sampled_from([["ib"], ["1", "no"]]),
                "Gres": st.just("bw:4G"),
                "Reason": TEXT,
            },
        ),
        "slurm_gpus": st.sampled_from(
            [
                [],
                [{"Count": 2}],
                [
                    {"Type": "t4", "File": "/dev/nvidia[0,2]"},
                    {"Type": "a100", "File": "/dev/nvidia1", "Cores": "0"},
                ],
                [{"Type": "v100", "File": "/dev/nvidia0"}, {"Type": "h100", "Count": 3}],
            ]
        ),
    }
)


@st.composite
def sites(draw):
    names = sorted(draw(st.sets(NAMES, min_size=1, max_size=8)), key=natural_order)
    kinds = draw(st.lists(NODE, min_size=1, max_size=3))
    hosts = {name: dict(draw(st.sampled_from(kinds))) for name in names}
    for number, own in enumerate(hosts.values() if draw(st.booleans()) else ()):
        own["slurm_node"] = own["slurm_node"] | {"NodeAddr": f"192.0.2.{200 - 7 * number}"}
    partition = st.fixed_dictionaries(
        {"Nodes": st.lists(st.sampled_from(names))},
        optional={"MaxTime": st.sampled_from(["30:00", "90", "1-00", "INFINITE"]), "Hidden": st.booleans()},
    )
    optional = {
        "SlurmdTimeout": st.integers(0, 999),
        "RebootProgram": TEXT,
        "MpiDefault": st.none(),
        "HealthCheckInterval": st.none() | st.just(60),
        "DefMemPerNode": st.just("1G"),
        "PriorityMaxAge": st.just("7-0"),
    }
    return {
        "nodes": names,
        "hosts": hosts,
        "slurm_partitions": draw(st.dictionaries(st.sampled_from(["a", "no", "1"]), partition)),
        "slurm_config": draw(st.fixed_dictionaries({}, optional=optional)),
        "slurm_cgroup_config": draw(st.sampled_from([{}, {"ConstrainCores": None, "AllowedRAMSpace": 97.5}])),
        "slurm_configless": draw(st.booleans()),
    }


@settings(max_examples=40, **PATIENT)
@given(sites())
def test_rendering_importing_and_rendering_again_gives_the_same_files(tmp_path_factory, site):
    files, folder = render_files(cluster(**site)), tmp_path_factory.mktemp("trip")
    assert there_and_back(write(folder / "old", files), folder) == files


@given(st.sets(NAMES, max_size=30))
def test_ansible_expands_our_ranges_to_the_same_names(names):
    from ansible.plugins.inventory import expand_hostname_range

    listed = sorted(names, key=natural_order)
    assert [
        n
        for pattern in ranges(listed)
        for n in (expand_hostname_range(pattern) if "[" in pattern else [pattern])
    ] == listed


PIECES = [
    *(b"\\", b"=", b'"', b"\n", b" ", b"[", b"]", b"-", b",", b":", b"(", b"#", b"\xff", b"\x0b", b"{{")
]
PIECES += [
    b"0",
    b"99999999999999999999",
    b"INFINITE",
    b"DEFAULT",
    b"ALL",
    b"\nInclude ",
    b" Port=",
    b"\xc2\xb2",
]


@settings(max_examples=400, **PATIENT)
@given(st.sampled_from(sorted(SAMPLES.glob("*/*.conf"))), st.randoms(use_true_random=False))
def test_mangled_files_give_an_inventory_or_a_message(tmp_path_factory, victim, rng):
    files = {path.name: path.read_bytes() for path in victim.parent.glob("*.conf")}
    for _ in range(rng.randint(1, 3)):
        text, at = files[victim.name], rng.randrange(len(files[victim.name]) + 1)
        files[victim.name] = text[:at] + rng.choice([b"", *PIECES]) + text[at + rng.choice([0, 1, 1, 5]) :]
    try:
        outcome = yaml.compose(
            inventory_files(write(tmp_path_factory.mktemp("mangled"), files))[0]["hosts.yml"]
        ).id
    except Refusal as refusal:
        outcome = str(refusal).partition(" imported")[0]
    assert outcome in ("mapping", "Nothing was")
