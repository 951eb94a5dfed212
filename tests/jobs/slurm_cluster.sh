#!/usr/bin/env bash
# Sourced by a test: a real Slurm in the current folder, with two nodes of four CPUs and two fake GPUs each.
# It needs root, and a network of its own that has only loopback.

start_cluster() {
  local top=$PWD/cluster host=${HOSTNAME%%.*} node
  ip link set lo up
  ip addr add 127.0.0.2/8 dev lo # without a second address, Slurm's look-ups fail
  chmod 755 "$PWD"
  mkdir -p "$top"/{state,n1,n2}
  mknod "$top/gpu0" c 1 3
  mknod "$top/gpu1" c 1 5
  echo "Name=gpu File=$top/gpu[0-1]" >"$top/gres.conf"
  # Both nodes are this host, so the second is given other emulated cards than the first.
  cat >"$top/prolog" <<'SCRIPT'
#!/bin/sh
if [ "$SLURMD_NODENAME" = n2 ]; then echo "export CUDA_VISIBLE_DEVICES=$(echo "$CUDA_VISIBLE_DEVICES" | tr 01 23)"; fi
SCRIPT
  chmod +x "$top/prolog"

  export SLURM_CONF=$top/slurm.conf
  printf '%s\n' ClusterName=test "SlurmctldHost=$host(127.0.0.1)" SlurmctldPort=16817 SlurmUser=root \
    "AuthInfo=socket=$top/munge.sock,cred_expire=5" CommunicationParameters=NoCtldInAddrAny,NoInAddrAny \
    "StateSaveLocation=$top/state" "SlurmdSpoolDir=$top/%n" "TmpFS=$top/%n" "TaskProlog=$top/prolog" \
    "SlurmctldPidFile=$top/ctld.pid" "SlurmdPidFile=$top/%n.pid" "SlurmctldLogFile=$top/ctld.log" "SlurmdLogFile=$top/%n.log" \
    ProctrackType=proctrack/linuxproc TaskPlugin=task/none SelectType=select/cons_tres SelectTypeParameters=CR_CPU \
    SlurmdParameters=config_overrides MailProg=/bin/true ReturnToService=2 KillWait=30 GresTypes=gpu \
    PreemptType=preempt/partition_prio PreemptMode=REQUEUE SchedulerParameters=batch_sched_delay=0,sched_interval=1 \
    "NodeName=n1 NodeHostname=$host NodeAddr=127.0.0.1 Port=16818 CPUs=4 RealMemory=70000 Gres=gpu:2" \
    "NodeName=n2 NodeHostname=$host NodeAddr=127.0.0.1 Port=16819 CPUs=4 RealMemory=70000 Gres=gpu:2" \
    "PartitionName=usual Nodes=ALL Default=YES PriorityTier=1" "PartitionName=urgent Nodes=ALL PriorityTier=2" >"$SLURM_CONF"
  export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo

  mungekey -c -k "$top/key"
  munged -F --key-file="$top/key" -S "$top/munge.sock" --pid-file="$top/munge.pid" --seed-file="$top/munge.seed" 2>"$top/munge.log" &
  await test -S "$top/munge.sock"
  slurmctld -D 2>/dev/null &
  for node in n1 n2; do slurmd -D -N "$node" 2>/dev/null & done
  await prints "2 idle" sinfo -h -p usual -o '%D %T'
}

# await COMMAND... repeats it until it succeeds, for two minutes.
await() {
  local end=$((SECONDS + 120))
  until "$@"; do
    ((SECONDS < end)) || { echo "Never came true: $*" && return 1; }
    sleep 0.2
  done
}

# prints TEXT COMMAND...
prints() { [[ $("${@:2}" 2>/dev/null) == "$1" ]]; }

# job_is JOB STATE
job_is() { prints "$2" squeue -h -t all -j "$1" -o %T; }
