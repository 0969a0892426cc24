#!/bin/bash
#SBATCH --gres=gpu:1
#SBATCH --time=5
set -e
module load cuda
program=$PWD/gpu_check.$SLURM_JOB_ID
trap 'rm -f "$program"' EXIT

nvidia-smi -L
# Machine code for this GPU runs on a driver that is older than the toolkit; PTX does not.
nvcc -arch=native -o "$program" gpu_check.cu
srun "$program"
