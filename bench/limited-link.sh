#!/usr/bin/env bash
# Checks the model of jobs/scaling.py. Each rank gets a network namespace, whose link sends 50 MB/s. Needs root and Open MPI.
# Usage: bench/limited-link.sh [RANKS...]
set -euo pipefail
# Nothing that it sets up is seen outside, or outlives it.
[[ -n ${LIMITED_LINK_IS_APART:-} ]] || LIMITED_LINK_IS_APART=1 exec unshare --net --mount "$0" "$@"
repository=$(realpath "$(dirname "$0")/..")
infogeo=${INFOGEO:-$repository/build/release/bin/infogeo}
(($# > 0)) || set -- 2 4 8
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

mkdir -p /run/netns && mount -t tmpfs none /run/netns
ip link set lo up
ip link add switch up type bridge
ip address add 192.0.2.254/24 dev switch
for ((node = 1; node <= ${!#}; node++)); do
  address=192.0.2.$node
  ip netns add "$address"
  ip link add "port$node" up master switch type veth peer name wire netns "$address"
  ip -n "$address" address add "$address/24" dev wire
  ip -n "$address" link set wire up
  ip -n "$address" link set lo up
  tc -n "$address" qdisc add dev wire root tbf rate 400mbit burst 128kb limit 16mb
  echo "$address slots=1" >>hosts
done
# In place of ssh. A name of its own makes each namespace a node, so that ranks share no memory.
cat >enter <<'END'
#!/bin/sh
address=$1 && shift
exec ip netns exec "$address" unshare --uts sh -c "hostname node${address##*.} && $*"
END
chmod +x enter
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
launch=(mpirun --hostfile hosts --bind-to none --mca plm_rsh_agent "$work/enter" --mca plm_rsh_no_tree_spawn 1
  --mca routed direct --mca pml ob1 --mca btl "self,tcp" --mca mpi_yield_when_idle 1)

figure() { python3 -c 'import json, sys; print(round(1000 * json.load(open(sys.argv[1]))["workloads"]["lda"]["seconds"] / 4))' "$1"; }
echo "| Topics | Ranks | Predicted transfers, ms | Measured step, ms | A step on one rank, ms |"
echo "|---|---|---|---|---|"
for shape in "whole 100 7700" "whole-ring 100 7700" "sharded 250 20000"; do
  read -r name topics terms <<<"$shape"
  bench=("$infogeo" bench --workload lda --device cpu --threads 1 --topics "$topics" --terms "$terms" --rounds 3 --steps 4 --overwrite -q)
  ring=()
  [[ $name != *-ring ]] || ring=(--mca coll_tuned_use_dynamic_rules 1 --mca coll_tuned_allreduce_algorithm 4)
  "${bench[@]}" --batch 256 -o one.json >/dev/null
  for ranks in "$@"; do
    "${launch[@]}" "${ring[@]}" -n "$ranks" "${bench[@]}" --batch $((256 * ranks)) -o many.json >/dev/null </dev/null
    # An all-reduce has the words of the whole batch, and a trade those of a rank's share.
    "${bench[@]}" --batch "$([[ $name == sharded ]] && echo 256 || echo $((256 * ranks)))" -o basis.json >/dev/null
    predicted=$(python3 "$repository/jobs/scaling.py" predict basis.json --ranks "$ranks" --per-node 1 --network-bandwidth 0.05 |
      awk -F '|' 'END { printf "%.0f", $3 }')
    echo "| ${name/-/, } | $ranks | $predicted | $(figure many.json) | $(figure one.json) |"
  done
done
