#!/usr/bin/env bash
# Any infogeo command on one GPU. A long job stops with a checkpoint before the time is up; submit it again to go on.
#   sbatch jobs/one-gpu.sbatch lda train corpus.h5 -o model.h5 --resume

# ---- Site settings. A line that starts with ## is off, and flags given to sbatch win.
##SBATCH --account=ACCOUNT
##SBATCH --partition=PARTITION
#SBATCH --ntasks=1 --gres=gpu:1 --cpus-per-task=4 --mem=16G --time=04:00:00
# module load cuda
infogeo=${INFOGEO:-build/release/bin/infogeo}
# ----

command -v "$infogeo" >/dev/null || { echo "There is no $infogeo here. Set INFOGEO to the program." >&2 && exit 2; }
# In the shell's place, so that Slurm's signals reach it.
exec "$infogeo" "$@"
