#!/bin/bash
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gres=gpu:1
#SBATCH --time=5
set -e
module load cuda nccl openmpi
program=$PWD/nccl_allreduce.$SLURM_JOB_ID
trap 'rm -f "$program"' EXIT

nvcc -arch=native -o "$program" nccl_allreduce.cu -lnccl -lmpi
NCCL_DEBUG=WARN srun "$program"
