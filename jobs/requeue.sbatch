#!/usr/bin/env bash
# A long job that outlives time limits and preemption: it checkpoints on the signal, goes back into the queue, and
# ends with the bits of an uninterrupted run. scancel stops it for good. For CPUs, give sbatch --gres=none.
#   sbatch jobs/requeue.sbatch lda train corpus.h5 -o model.h5 --epochs 100

# ---- Site settings. A line that starts with ## is off, and flags given to sbatch win.
##SBATCH --account=ACCOUNT
##SBATCH --partition=PARTITION
#SBATCH --nodes=1 --ntasks-per-node=4 --gres=gpu:4 --cpus-per-task=4 --mem=64G --time=04:00:00
#SBATCH --signal=USR1@120 --requeue --open-mode=append
# module load cuda nccl openmpi
infogeo=${INFOGEO:-build/release/bin/infogeo}
most_restarts=100
# ----

command -v "$infogeo" >/dev/null || { echo "There is no $infogeo here. Set INFOGEO to the program." >&2 && exit 2; }
: "${1:?give the command of a long job, such as: lda train corpus.h5 -o model.h5}"

# SIGTERM means that Slurm itself is ending or requeueing the job. The shell stays for the checkpoint.
terminated=false
trap 'terminated=true' TERM

srun --mpi="${SLURM_MPI_TYPE:-pmix}" --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit=0 --wait=60 "$infogeo" "$@" --resume
status=$?

if ((status == 75)) && ! $terminated; then
  if ((${SLURM_RESTART_COUNT:-0} < most_restarts)); then
    scontrol requeue "$SLURM_JOB_ID"
  else
    echo "Not requeued after $most_restarts restarts. Submit the same line again to go on." >&2
  fi
fi
exit "$status"
