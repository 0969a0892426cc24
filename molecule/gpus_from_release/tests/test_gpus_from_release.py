from labkit import OPEN_GPUS
from releasekit import build_with_release


def test_a_running_job_keeps_its_card_and_the_cluster_its_types(lab, user, tmp_path):
    build_with_release(lab, tmp_path)
    has_nvml = lab.system != "debian12"
    user.output("rm -f stop")
    script = f"{OPEN_GPUS}; until [ -e stop ]; do sleep 0.5; done; srun --quiet {OPEN_GPUS}"
    job = user.submit("--nodelist=node1 --gres=gpu:v100:1 --mem=100 --output=cards.out", script)
    identity = user.job_identity(job)
    everything = {
        "slurm_auto_repair": True,
        "slurm_gpu_shards": 4,
        "slurm_topology": {"leaf": {"Nodes": "ALL"}},
        "slurm_mig": "{{ {0: ['3g.20gb', '3g.20gb']} if inventory_hostname == 'node2' else {} }}" * has_nvml,
    }

    run = lab.site(**everything)

    assert user.job_identity(job) == identity
    assert f"GPUs: {'2 3g.20gb, 2' if has_nvml else '3'} a100, 1 dgxdisplay, 2 v100" in run.text
    for request in ("gpu:1", "shard:1"):
        beside = user.output(f"srun --nodelist=node1 --gres={request} --mem=100 {OPEN_GPUS}")
        assert beside.split()[1::2] == ["EPERM", "ENXIO"]
    assert user.run("srun --nodelist=node1 --gres=gpu:1 --mem=100 printenv ROCR_VISIBLE_DEVICES").stdout == ""
    assert ("NodeName=node1 AutoDetect" in lab.live_files(), "AutoDetect" in lab.live_files()) == (
        False,
        has_nvml,
    )
    assert lab.site(**everything).changed_hosts == set()
    user.output("touch stop")
    user.wait_for(f"squeue --noheader --states=all --jobs={job} --format=%T", "COMPLETED")
    assert user.output("cat cards.out").split()[1::2] == ["ENXIO", "EPERM"] * 2

    assert "A test GPU job ran on node[1-3]" in lab.site(**everything).text
    first = user.output(f"srun --nodelist=node1 --gres=gpu:1 {OPEN_GPUS}").split()[1::2]
    assert first == (["EPERM", "ENXIO"] if has_nvml else ["ENXIO", "EPERM"])
