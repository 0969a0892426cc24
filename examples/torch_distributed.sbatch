#!/bin/bash
# Submit this from an environment that has PyTorch:
#   module load python; python -m venv ~/torch; . ~/torch/bin/activate; pip install torch
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gres=gpu:1
#SBATCH --time=10
set -e
# The script runs on the node of task 0. The port differs between jobs that share that node.
export MASTER_ADDR=$SLURMD_NODENAME MASTER_PORT=$((20000 + SLURM_JOB_ID % 10000))
srun --kill-on-bad-exit python torch_distributed.py "$@"
