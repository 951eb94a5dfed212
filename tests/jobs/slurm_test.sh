#!/usr/bin/env bash
# Submits the scripts of jobs/ to a real Slurm, preempts one, and compares the final bits. Exit 77 is a skip.
# Usage: slurm_test.sh PROGRAM [EMULATED_CUDA_MODULE]
set -Eeuo pipefail
here=$(dirname "$(realpath "$0")")
PATH=$PATH:/usr/sbin

if [[ ${1:-} != --inside ]]; then
  # Its processes get a namespace too, so that none outlives the test.
  isolate=(unshare --net --pid --fork --kill-child --mount-proc)
  if ((EUID != 0)) || ! "${isolate[@]}" true; then echo "Skipped: it needs root, and namespaces." && exit 77; fi
  for program in slurmctld slurmd sbatch munged ip python3; do
    command -v "$program" >/dev/null || { echo "Skipped: $program is not installed." && exit 77; }
  done
  work=$(mktemp -d /tmp/infogeo-slurm-XXXX) # short, for the sockets' names
  trap 'rm -rf "$work"' EXIT
  cd "$work"
  "${isolate[@]}" "$here/slurm_test.sh" --inside "$@" && exit
  tail -n 15 slurm-*.out cluster/{ctld,n1,n2}.log
  exit 1
fi

# shellcheck source=tests/jobs/slurm_cluster.sh
source "$here/slurm_cluster.sh"
jobs=$here/../../jobs
unset "${!SLURM_@}" "${!SBATCH_@}" "${!SRUN_@}" OMP_NUM_THREADS CUDA_VISIBLE_DEVICES
export INFOGEO=$2 TMPDIR=$PWD
trap 'echo "Failed at line $LINENO: $BASH_COMMAND"' ERR
start_cluster

stage() { echo "== $1 (at $SECONDS s)"; }
submit() { sbatch --parsable --cpus-per-task=1 "$@"; }
has_ended() { [[ $(squeue -h -t all -j "$1" -o %T) =~ COMPLETED|FAILED|CANCELLED ]]; }
# succeed SBATCH_ARGUMENT... runs a job to its end, and leaves its log's name in $log.
succeed() {
  local id
  id=$(submit "$@")
  log=slurm-$id.out
  await has_ended "$id"
  job_is "$id" COMPLETED
}
attribute() { "$INFOGEO" info "$1" --json 2>/dev/null | python3 -c "import json, sys; print(json.load(sys.stdin)['$2'])"; }

"$INFOGEO" corpus generate -o c.h5 --documents 200 --terms 300 --length 12 --topics 4
train=(lda train c.h5 --topics 6 --batch 8 --doc-iterations 3 --epochs 1000000)

stage "CPUs on two nodes"
"$INFOGEO" "${train[@]}" -o here.h5 --steps 30 --device cpu
succeed --nodes=2 "$jobs/cpu.sbatch" "${train[@]}" -o cpu.h5 --steps 30
grep "4 ranks x 1 thread" "$log"
cmp here.h5 cpu.h5

stage "A step without PMIx"
status=0
srun --mpi=none -n 3 "$INFOGEO" "${train[@]}" -o no.h5 2>refusal || status=$?
((status == 2))
prints 1 grep -c -- --mpi=pmix refusal

status=0
srun --mpi=pmi2 -n 3 "$INFOGEO" "${train[@]}" -o no.h5 2>refusal || status=$?
((status == 2))
prints 1 grep -c "does not match this build's MPI" refusal

stage "Two commands in each task, from a shell that srun --mpi=pmi2 started"
# shellcheck disable=SC2016
PMI_RANK=0 PMI_SIZE=1 PMI_FD=99 srun --mpi=pmix -N 2 -n 3 sh -ec '"$0" --version; "$0" "$@" -o first.h5; "$0" "$@" -o second.h5' \
  "$INFOGEO" "${train[@]}" --steps 30 --device cpu
cmp here.h5 second.h5

stage "SIGUSR1 to srun"
srun --mpi=pmix -N 2 -n 2 "$INFOGEO" "${train[@]}" -o signalled.h5 --checkpoint-steps 2 --device cpu &
await test -e signalled.h5
kill -USR1 $!
status=0
wait $! || status=$?
((status == 75))
prints signal attribute signalled.h5 stop_reason

stage "From a dump to a report"
awk 'BEGIN {
  print "<mediawiki xml:lang=\"en\">"
  for (page = 0; page < 60; ++page) {
    printf "<page><title>Page %d</title><ns>0</ns><id>%d</id><revision><text>", page, page
    for (word = 0; word < 80; ++word) printf "%s%c ", (page % 3 ? (page % 3 == 1 ? "river" : "opera") : "comet"), 97 + word % 9
    print "</text></revision></page>"
  }
  print "</mediawiki>"
}' >dump.xml
TOPICS=3 INFOGEO_REPLICATED_CELLS=0 succeed --nodes=2 --ntasks-per-node=1 --gres=none --mem=0 "$jobs/wikipedia.sbatch" dump.xml wiki --steps 20
grep -q '"rivera"' wiki/topics.html
grep -q '"Page [0-9]*"' wiki/topics.html

stage "Scaling sweeps"
PLOT=$jobs/scaling.py STRONG_BATCH=60 WEAK_BATCH=20 succeed --nodes=2 --ntasks-per-node=1 --gres=none \
  "$jobs/scaling.sbatch" --device cpu --rounds 1 --steps 2
grep -E "^strong +2 +60 " "$log"
grep -E "^weak +2 +40 " "$log"
(($(grep -c '<circle' scaling-*/lda.svg) == 4))

gpus=(--gres=none)
if [[ -n ${3:-} ]]; then
  export INFOGEO_CUDA_MODULE=$3 INFOGEO_EMULATOR_DEVICES=4
  gpus=(--gres=gpu:2)
  stage "One GPU, and two nodes of two"
  succeed "$jobs/one-gpu.sbatch" "${train[@]}" -o one.h5 --steps 5
  succeed --ntasks-per-node=2 "${gpus[@]}" "$jobs/multi-gpu.sbatch" "${train[@]}" -o four.h5 --steps 5
  if [[ -e ${3%/*}/libnccl.so.2 ]]; then grep "collective: nccl" "$log"; fi
  cmp one.h5 four.h5
  stage "One GPU visible to each task"
  srun --mpi=pmix -N 2 -n 4 --gpus-per-task=1 "$INFOGEO" doctor --json >doctor.json
  (($(grep -o 'GPU-[0-9a-f-]*' doctor.json | sort -u | wc -l) == 4))
fi

stage "A chain: a signal, then preemption"
echo "checkpoint-steps = 2" >chain.toml
chain=(--nodes=2 --ntasks-per-node=2 "${gpus[@]}" "$jobs/requeue.sbatch" "${train[@]}" --config chain.toml)
id=$(submit "${chain[@]}" -o chain.h5)
await prints running attribute chain.h5 stop_reason
scancel --signal=USR1 "$id"
await job_is "$id" PENDING
prints signal attribute chain.h5 stop_reason
await prints running attribute chain.h5 stop_reason

urgent=$(sbatch --parsable --partition=urgent --nodes=2 --exclusive --wrap 'sleep 120')
await job_is "$urgent" RUNNING
job_is "$id" PENDING
prints signal attribute chain.h5 stop_reason
steps=$(($(attribute chain.h5 steps_done) + 5))
echo "steps = $steps" >>chain.toml # the job was endless until now, so that it could not finish too soon
scancel "$urgent"
await has_ended "$id"
job_is "$id" COMPLETED
prints 2 grep -c "resuming chain.h5" "slurm-$id.out"
"$INFOGEO" "${train[@]}" -o straight.h5 --steps "$steps"
cmp straight.h5 chain.h5

stage "scancel ends a chain for good, with a checkpoint"
echo "checkpoint-steps = 2" >chain.toml
id=$(submit "${chain[@]}" -o cancelled.h5)
await test -e cancelled.h5
scancel "$id"
await has_ended "$id"
job_is "$id" CANCELLED
prints signal attribute cancelled.h5 stop_reason
if compgen -G '.*.h5.*'; then false; fi
stage Passed
