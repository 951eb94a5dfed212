#!/usr/bin/env bash
# A build against MPICH runs as one job under its mpiexec and under srun --mpi=pmi2, and refuses Open MPI's launcher.
# Usage: mpich_test.sh FOLDER    which has that build's infogeo and python, and MPICH's mpiexec
set -Eeuo pipefail
here=$(dirname "$(realpath "$0")")
programs=$(realpath "$1")
PATH=$PATH:/usr/sbin
trap 'echo "Failed at line $LINENO: $BASH_COMMAND"' ERR

if [[ ${2:-} != --inside ]]; then # namespaces keep the launchers on loopback, and end their processes
  work=$(mktemp -d /tmp/infogeo-mpich-XXXX)
  trap 'rm -rf "$work"' EXIT
  cd "$work"
  unshare --net --pid --fork --kill-child --mount-proc "$here/mpich_test.sh" "$programs" --inside
  exit
fi
# shellcheck source=tests/jobs/slurm_cluster.sh
source "$here/slurm_cluster.sh"
export TMPDIR=$PWD
start_cluster
train=("$programs/infogeo" lda train c.h5 --topics 6 --steps 9 --device cpu --overwrite --json -o)
"$programs/infogeo" corpus generate -o c.h5 --documents 400 --terms 300 --topics 4
"${train[@]}" alone.h5

# is_one_job LAUNCHER...
is_one_job() {
  "$@" -n 3 "${train[@]}" three.h5 >result
  prints 1 grep -c '"ranks":3' result
  cmp alone.h5 three.h5
  prints "3 3 3" xargs < <("$@" -n 3 "$programs/python" -c 'import infogeo, os; os.write(1, b"%d\n" % infogeo.size())')
}
# is_refused LAUNCHER...
is_refused() {
  local status=0
  "$@" -n 3 "${train[@]}" refused.h5 2>refusal || status=$?
  cat refusal
  ((status == 2))
  prints 1 grep -c 'each.* would run the whole job alone' refusal
  [[ ! -e refused.h5 ]]
}
is_one_job "$programs/mpiexec"
is_one_job "$programs/mpiexec" -pmi-port
is_one_job srun --mpi=pmi2
is_refused srun --mpi=none
is_refused srun --mpi=pmix
is_refused "$here/../../jobs/mpirun-here.sh"
echo "MPICH: passed"
