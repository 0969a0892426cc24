"""Works through STEPS steps of a second each, and keeps its place in FILE. See checkpoint.sbatch."""

import json
import signal
import sys
import threading
import time
from pathlib import Path

state, steps = Path(sys.argv[1]), int(sys.argv[2])
step = json.loads(state.read_text())["step"] if state.exists() else 0
must_stop = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: must_stop.set())

print(f"Starting at step {step}.")
while step < steps and not must_stop.is_set():
    time.sleep(1)
    step += 1

# Written aside first, so that a kill leaves the earlier state whole.
draft = state.with_suffix(".part")
draft.write_text(json.dumps({"step": step}))
draft.replace(state)
if step < steps:
    print(f"Saved step {step}.")
    # Slurm 22.05 counts a job that ends now as done. One that is still there is requeued.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pause()
print(f"Finished all {steps} steps.")
