#!/bin/bash
# Saves its state when it is preempted, and goes on from there once Slurm has requeued it.
#SBATCH --gres=gpu:1
#SBATCH --time=10
#SBATCH --requeue
#SBATCH --open-mode=append

# Slurm warns with SIGTERM, which reaches only what srun has started. The job then has its GraceTime.
exec srun python3 -u checkpoint.py "state-$SLURM_JOB_ID.json" "${1:-60}"
