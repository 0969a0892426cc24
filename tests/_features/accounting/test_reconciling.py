"""What a run decides to do to the database."""

from pathlib import Path

from ansible.module_utils._slurmwright.accounting import plan as planning
from ansible.module_utils._slurmwright.accounting import write_associations
from ansible.module_utils._slurmwright.accounting.entities import Holdings, Job, kind_of, name_of
from ansible.module_utils._slurmwright.accounting.membership import Directory, read_directory
from ansible.module_utils._slurmwright.system import read_json
from hypothesis import given
from hypothesis import strategies as st

from builders import plan

OWN = {entity: {} for entity in planning.SLURMS_OWN}


def goal(held=None, ours=None, jobs=(), prune=False, people=(), members=None, **variables):
    wanted = plan("cluster", slurm_accounting=True, **variables)["change"]["rehearsal"]["associations"][
        "wanted"
    ]
    directory = Directory(list(people), members or {}, [])
    held = held or Holdings(OWN, {"root": "root"})
    return planning.set_goal(wanted, directory, held, ours or {}, jobs and list(jobs), prune, set())


def reach(target, held):
    kept = {entity: limits for entity, limits in held.entities.items() if entity not in target.unwanted}
    for entity, limits in target.entities.items():
        kept[entity] = {key: value for key, value in (kept.get(entity, {}) | limits).items() if value}
    ours = {entity: [key for key in limits if limits[key]] for entity, limits in target.entities.items()}
    return Holdings(kept, target.default_accounts), {entity: [] for entity in target.postponed} | ours


users = st.lists(st.sampled_from(["ada", "bob", "cy"]), unique=True)
entries = st.fixed_dictionaries({"Users": users}, optional={"MaxJobs": st.integers(0, 2)})
declarations = st.dictionaries(st.sampled_from("abc"), entries)


@given(declarations, declarations, st.booleans(), st.data())
def test_any_change_settles_and_strands_no_job(first, second, prune, data):
    start = Holdings(OWN, {"root": "root"})
    held, ours = reach(goal(slurm_accounts=first, people=["ada", "bob", "cy"]), start)
    places = [entity.split("/") for entity in held.entities if kind_of(entity) == "user"]
    jobs = [Job("1", u, a, "normal", True) for _, a, u in data.draw(st.lists(st.sampled_from(places)))]
    options = {"slurm_accounts": second, "people": ["ada", "bob", "cy"], "jobs": jobs, "prune": prune}
    held, ours = reach(goal(held, ours, **options), held)
    assert not planning.changes_to(goal(held, ours, **options), held)
    assert all(f"user/{job.account}/{job.user}" in held.entities for job in jobs)
    assert all(f"account/{name_of(e)}" in held.entities for e in held.entities if kind_of(e) == "user")
    for user in ("ada", "bob", "cy"):
        declared = [name for name, entry in second.items() if user in entry["Users"]]
        assert held.default_accounts[user] in (declared or ["default"])


def test_a_record_of_format_1_tells_ours_from_hand_made():
    ours = read_json(Path(__file__).parents[2] / "samples/accounting-format-1.json")["entities"]
    limits = {"Parent": "root", "GrpTRES:gres/gpu": "2", "MaxJobs": "3"}
    entities = {"account/lab": limits, "user/lab/ada": {}, "user/lab/bob": {}, "qos/debug": {}, "qos/own": {}}
    held = Holdings(OWN | entities, {"root": "root", "ada": "lab", "bob": "lab"})
    changes = planning.changes_to(goal(held, ours, slurm_accounts={"lab": None}), held)
    assert changes.altered == {"account/lab": {"GrpTRES:gres/gpu": ""}}
    assert sorted(changes.removed) == ["qos/debug", "user/lab/ada"]
    assert len(goal(held, ours, prune=True, slurm_accounts={"lab": None}).unwanted) == 4


def test_check_mode_counts_the_users_and_groups_that_the_run_would_make():
    unix = {
        "slurm_groups": {"zz-lab": {"gid": 3000}},
        "slurm_users": {"zz-ada": {"uid": 2001, "groups": "zz-lab"}},
    }
    accounts = {"lab": {"Groups": ["zz-lab", "zz-none"], "Users": ["zz-ada", "zz-slip"]}}
    made = plan("cluster", slurm_accounting=True, slurm_accounts=accounts, **unix)
    directory = read_directory(made["change"]["rehearsal"]["associations"]["wanted"], set())
    assert (directory.members, directory.unknown_users) == ({"zz-lab": ["zz-ada"]}, ["zz-slip"])


def test_nothing_goes_while_the_queue_or_the_directory_is_out_of_sight():
    held = Holdings(OWN | {"account/lab": {"Parent": "root"}, "user/lab/ada": {}}, {"ada": "lab"})
    ours, by_group = {"account/lab": [], "user/lab/ada": []}, {"lab": {"Groups": "vision"}}
    assert goal(held, ours, jobs=None).unwanted == []
    assert goal(held, ours, slurm_accounts=by_group).unwanted == []
    assert goal(held, ours, members={"vision": []}, slurm_accounts=by_group).unwanted == ["user/lab/ada"]


class Recorder:
    cluster = "cluster"

    def __init__(self):
        self.calls = []

    def change(self, *words):
        self.calls.append(dict(word.split("=", 1) for word in words if "=" in word))


@given(st.dictionaries(st.tuples(st.sampled_from("abc"), st.sampled_from("wxyz")), st.booleans()))
def test_shared_calls_touch_just_the_associations_that_are_to_change(is_to_change):
    held = Holdings({f"user/{account}/{user}": {} for account, user in is_to_change}, {})
    chosen = {pair for pair in is_to_change if is_to_change[pair]}
    entities = {f"user/{account}/{user}": {"MaxJobs": "1"} for account, user in sorted(chosen)}
    for act in (write_associations.alter, write_associations.remove):
        act(recorder := Recorder(), planning.Changes({}, entities, {}, list(entities)), held)
        touched = {
            (a, u) for c in recorder.calls for a in c["account"].split(",") for u in c["name"].split(",")
        }
        assert touched & is_to_change.keys() == chosen
