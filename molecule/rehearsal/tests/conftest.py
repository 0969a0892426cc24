import pytest


class Queue:
    """A GPU job that runs on node1, and the jobs that a test lets wait for its GPUs."""

    def __init__(self, user):
        self._user = user
        user.output("rm -f stop")
        self.running = user.submit("--nodelist=node1 --gres=gpu:2", "until [ -e stop ]; do sleep 0.5; done")
        self._jobs = [self.running]

    def add(self, options=""):
        self._jobs.append(self._user.submit(f"--nodelist=node1 --gres=gpu:1 {options}", "true", "PENDING"))
        return self._jobs[-1]

    def finish(self):
        """The proof that none was lost, rerun or stranded."""
        self._user.output("touch stop")
        ask = f"squeue --noheader --states=all --jobs={','.join(self._jobs)} --Format=State,RestartCnt"
        self._user.wait_for(f"{ask} | xargs", " ".join(["COMPLETED 0"] * len(self._jobs)), seconds=120)


@pytest.fixture
def queue(user):
    made = Queue(user)
    yield made
    made.finish()
