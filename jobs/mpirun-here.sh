#!/usr/bin/env bash
# Open MPI's mpirun for ranks on this host alone: it needs no ssh, and works as root and with more ranks than cores.
# Usage: jobs/mpirun-here.sh -n 2 PROGRAM [ARGUMENT...]
set -euo pipefail

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none
export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe PRTE_MCA_hwloc_default_binding_policy=none # Open MPI 5
export OMPI_MCA_plm=isolated OMPI_MCA_ras=^slurm
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo
# In the usual shared folder, a launch that ends can remove it under one that starts.
export OMPI_MCA_orte_top_session_dir=${OMPI_MCA_orte_top_session_dir:-${TMPDIR:-/tmp}/ompi.$UID.$$}

# mpirun listens on every address, so where we may, it gets a network that has only loopback.
if unshare --net ip link set lo up 2>/dev/null; then
  exec unshare --net sh -c 'ip link set lo up && exec mpirun "$@"' sh "$@"
fi
exec mpirun "$@"
