#!/usr/bin/env bash
# Any infogeo command on CPUs. Threads share more work than ranks do, so give each socket one rank with all its cores.
#   sbatch --nodes=4 jobs/cpu.sbatch lda train corpus.h5 -o model.h5 --resume

# ---- Site settings. A line that starts with ## is off, and flags given to sbatch win.
##SBATCH --account=ACCOUNT
##SBATCH --partition=PARTITION
#SBATCH --nodes=1 --ntasks-per-node=2 --cpus-per-task=16 --mem=32G --time=04:00:00
# module load openmpi
infogeo=${INFOGEO:-build/release/bin/infogeo}
# ----

command -v "$infogeo" >/dev/null || { echo "There is no $infogeo here. Set INFOGEO to the program." >&2 && exit 2; }
export CUDA_VISIBLE_DEVICES="" # the node may have GPUs that are not ours
# --wait ends the step if a rank dies. Unlike --kill-on-bad-exit, it leaves exit status 75 alone.
srun --mpi="${SLURM_MPI_TYPE:-pmix}" --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit=0 --wait=60 "$infogeo" "$@"
