#!/usr/bin/env bash
# Strong and weak scaling on 1, 2, 4, ... ranks, up to all of the allocation. It leaves each run's JSON and a plot in
# scaling-JOBID/. Arguments go to 'infogeo bench --as-trained'. For CPUs, add --device cpu, and give sbatch --gres=none.
#   sbatch --nodes=4 jobs/scaling.sbatch --workload lda --topics 1000 --terms 100000 --length 500

# ---- Site settings. A line that starts with ## is off, and flags given to sbatch win.
##SBATCH --account=ACCOUNT
##SBATCH --partition=PARTITION
#SBATCH --nodes=2 --ntasks-per-node=4 --gres=gpu:4 --cpus-per-task=4 --mem=64G --time=00:30:00 --exclusive
# module load cuda nccl openmpi python
infogeo=${INFOGEO:-build/release/bin/infogeo}
plot=${PLOT:-jobs/scaling.py}
strong_batch=${STRONG_BATCH:-16384} # over all ranks, as in 'lda train'
weak_batch=${WEAK_BATCH:-16384}     # for each rank
# ----

command -v "$infogeo" >/dev/null || { echo "There is no $infogeo here. Set INFOGEO to the program." >&2 && exit 2; }
[[ " $* " != *" --batch"* ]] || { echo "The sweeps choose --batch. Set STRONG_BATCH and WEAK_BATCH." >&2 && exit 2; }
set -euo pipefail
results=scaling-$SLURM_JOB_ID
mkdir -p "$results"
per_node=$((SLURM_NTASKS / SLURM_JOB_NUM_NODES))

for ((ranks = 1; ranks < 2 * SLURM_NTASKS; ranks *= 2)); do
  n=$((ranks < SLURM_NTASKS ? ranks : SLURM_NTASKS))
  for sweep in "strong $strong_batch" "weak $((n * weak_batch))"; do
    srun --mpi="${SLURM_MPI_TYPE:-pmix}" --ntasks="$n" --nodes=$(((n + per_node - 1) / per_node)) --cpus-per-task="$SLURM_CPUS_PER_TASK" \
      --wait=60 "$infogeo" bench --as-trained "$@" --batch "${sweep#* }" -o "$results/${sweep% *}-$n.json" --overwrite
  done
done
python3 "$plot" plot "$results"
