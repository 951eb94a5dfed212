#!/usr/bin/env bash
# From a Wikipedia dump to a report of its topics. The import and the training checkpoint, and outlive time limits
# and preemption. Further arguments go to 'lda train'. For CPUs, give sbatch --gres=none.
#   sbatch jobs/wikipedia.sbatch enwiki-latest-pages-articles-multistream.xml.bz2 results

# ---- Site settings. A line that starts with ## is off, and flags given to sbatch win.
##SBATCH --account=ACCOUNT
##SBATCH --partition=PARTITION
#SBATCH --nodes=1 --ntasks-per-node=8 --gres=gpu:8 --cpus-per-task=8 --mem=128G --time=04:00:00
#SBATCH --signal=USR1@300 --requeue --open-mode=append
# module load cuda nccl openmpi
infogeo=${INFOGEO:-build/release/bin/infogeo}
terms=${TERMS:-100000}
topics=${TOPICS:-4000}
most_restarts=100
# ----

command -v "$infogeo" >/dev/null || { echo "There is no $infogeo here. Set INFOGEO to the program." >&2 && exit 2; }
dump=${1:?give the dump} results=${2:?give a folder for the results}
mkdir -p "$results"

# SIGTERM means that Slurm itself is ending or requeueing the job. The shell stays for the checkpoint.
terminated=false
trap 'terminated=true' TERM

stage() {
  srun --mpi="${SLURM_MPI_TYPE:-pmix}" --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit=0 --wait=60 "$infogeo" "$@"
}

stage corpus import "$dump" -o "$results/corpus.h5" --max-terms "$terms" --resume &&
  stage lda train "$results/corpus.h5" -o "$results/model.h5" --method svi --topics "$topics" "${@:3}" --resume &&
  stage topics report "$results/model.h5" "$results/corpus.h5" -o "$results/topics.html" --overwrite
status=$?

if ((status == 75 && ${SLURM_RESTART_COUNT:-0} < most_restarts)) && ! $terminated; then scontrol requeue "$SLURM_JOB_ID"; fi
exit "$status"
