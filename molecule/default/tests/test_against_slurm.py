"""What the model believes about Slurm's syntax, put to the real parser."""

import random
import shlex

from slurmwright._base import hostlist, slurm_keys
from slurmwright._base.faults import Report
from slurmwright._base.release import Release
from slurmwright._slurm import keys


def random_names(rng):
    return {
        rng.choice(["n", "gpu-", "r1n", "r02n", "a.b"])
        + str(rng.choice([rng.randrange(13), rng.randrange(95, 105)])).zfill(rng.randint(1, 3))
        + rng.choice(["", "", "", "-ib", ".lab"])
        for _ in range(rng.randint(1, 60))
    }


def test_scontrol_expands_folded_hostlists_to_the_same_names(user):
    rng = random.Random(1)
    sequences = [sorted(random_names(rng), key=hostlist.natural_order) for _ in range(60)]
    sequences += [rng.sample(names, len(names)) for names in sequences]
    script = "; ".join(
        f"echo $(scontrol show hostnames {shlex.quote(hostlist.fold_in_order(names))})" for names in sequences
    )
    assert [line.split() for line in user.output(script).splitlines()] == sequences


def test_we_expand_hostlists_as_scontrol_does(user):
    for text in ["n[01-08,12]", "n[9-011]", "r[1-2]n[08-11]", "a,b[3],c[098-101]"]:
        assert hostlist.expand(text) == user.output(f"scontrol show hostnames '{text}'").split()


def test_slurm_knows_exactly_the_keys_that_we_accept_for_its_release(user):
    release = Release.parse(user.output("sinfo --version").split()[1])
    lines = {"slurm": "", "node": "NodeName=x ", "partition": "PartitionName=x "}
    accepted, too_new = set(), set()
    for section, start in lines.items():
        for key in slurm_keys._tables()[section].values():
            report = Report()
            keys.KeyReader(report, release).read(section, {key.name: None}, "test")
            if "Fix" not in str(report.refusal()):
                accepted.add(f"{start}{key.name}=1")
            elif key.added:
                too_new.add(f"{start}{key.name}=1")
    script = f"""for line in {shlex.join(accepted | too_new)}; do
        printf 'ClusterName=x\\nSlurmctldHost=localhost\\n%s\\n' "$line" >try.conf
        SLURM_CONF=$PWD/try.conf scontrol show hostnames x 2>&1 | grep -q 'unrecognized key' && echo "$line"
    done; true"""
    assert len(accepted) > 250
    assert set(user.output(script).splitlines()) == too_new


def test_slurm_reads_an_escaped_value_back_as_the_same_text(lab):
    text = r"a #b \ $(c) {{ 1 + 1 }} e=f 'g' \#"
    lab.site(slurm_skip_unchanged=True, slurm_config={"InteractiveStepOptions": {"__ansible_unsafe": text}})
    shown = lab.session("demo").output("scontrol show config | grep ^InteractiveStepOptions")
    lab.site(slurm_skip_unchanged=True)
    assert shown.partition("= ")[2] == text
