#!/bin/bash
#SBATCH --nodes=2
#SBATCH --ntasks=2
#SBATCH --time=5
set -e
module load openmpi
program=$PWD/mpi_allreduce.$SLURM_JOB_ID
trap 'rm -f "$program"' EXIT

mpicc -o "$program" mpi_allreduce.c
srun "$program"
