#!/usr/bin/env bash
# Any infogeo command on N nodes with G GPUs each, a rank for each GPU. Try it with the command 'doctor' first.
#   sbatch --nodes=N --ntasks-per-node=G --gres=gpu:G jobs/multi-gpu.sbatch lda train corpus.h5 -o model.h5 --resume

# ---- Site settings. A line that starts with ## is off, and flags given to sbatch win.
##SBATCH --account=ACCOUNT
##SBATCH --partition=PARTITION
#SBATCH --nodes=2 --ntasks-per-node=4 --gres=gpu:4 --cpus-per-task=4 --mem=64G --time=04:00:00
# module load cuda nccl openmpi
infogeo=${INFOGEO:-build/release/bin/infogeo}
# ----

command -v "$infogeo" >/dev/null || { echo "There is no $infogeo here. Set INFOGEO to the program." >&2 && exit 2; }
# Every rank sees all of its node's GPUs, as NCCL needs for NVLink, and takes one.
# --wait ends the step if a rank dies. Unlike --kill-on-bad-exit, it leaves exit status 75 alone.
srun --mpi="${SLURM_MPI_TYPE:-pmix}" --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit=0 --wait=60 "$infogeo" "$@"
