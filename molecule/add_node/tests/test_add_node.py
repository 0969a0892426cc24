def test_a_node_added_while_a_job_runs_takes_jobs_and_the_job_goes_on(lab, user):
    count = "i=0; until [ -e stop ]; do echo $((i += 1)); sleep 0.5; done; srun echo finished"
    job = user.submit("--gres=gpu:2 --output=count.out", count)
    waiting = user.submit("--nodelist=node1 --gres=gpu:1", "true", state="PENDING")
    identity, before = user.job_identity(job), lab.starts()

    lab.up("--compute", "2")
    run = lab.site()

    assert "Nodes: 2 (node[1-2])" in run.text
    assert user.output("srun --gres=gpu:1 hostname") == "node2"
    assert user.job_identity(job) == identity
    # Slurm 22.05 cannot take a new node without restarts, and 24.11 can.
    needed = {("node0", "slurmctld"), ("node1", "slurmd")} if lab.system == "debian12" else set()
    # The controller is the lab's time server, and has to let the new node in.
    assert lab.restarted_since(before) == needed | {("node0", "chrony")}

    user.output("touch stop")
    user.wait_for(
        f"squeue --noheader --states=all --jobs={job},{waiting} --format=%T | xargs", "COMPLETED COMPLETED"
    )
    *numbers, last = user.output("cat count.out").split()
    assert numbers == [str(number) for number in range(1, len(numbers) + 1)]
    assert last == "finished"
    assert sorted(user.output("srun -N2 hostname").split()) == ["node1", "node2"]
