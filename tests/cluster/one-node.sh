#!/usr/bin/env bash
# Runs a command in a one-node Slurm cluster that ends with it: one-node.sh STATE_FOLDER COMMAND...
# The cluster has its own pids, mounts, host name and network, which holds only loopback. It needs root.
set -euo pipefail

if [ $$ != 1 ]; then
    SLURM_FILES=$("$(dirname "$0")/../../scripts/debian-unpack.sh" "$(dpkg --print-architecture)" slurm slurm-wlm)
    export SLURM_FILES
    exec unshare --pid --fork --kill-child --mount-proc --net --uts "$0" "$@"
fi

state=$1
shift
mount -t overlay -o "lowerdir=/usr:$SLURM_FILES/usr" overlay /usr
PATH=$PATH:/usr/sbin
hostname node1
ip link set lo up
# Slurm resolves names only where some address other than 127.0.0.1 exists.
ip address add 127.0.0.2/8 dev lo
mkdir -p "$state"/{controller,node}
export SLURM_CONF=$state/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=node1(127.0.0.1)
AuthType=auth/none
CredType=cred/none
SlurmUser=root
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SlurmdParameters=config_overrides
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/controller.pid
SlurmdPidFile=$state/node.pid
SlurmctldLogFile=$state/controller.log
SlurmdLogFile=$state/node.log
NodeName=node1 NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=node1 Default=YES
CONF
slurmctld-wlm
slurmd-wlm -d /usr/sbin/slurmstepd-wlm
for _ in {1..300}; do
    if [ "$(sinfo --noheader --format=%t 2>/dev/null)" = idle ]; then
        "$@"
        exit
    fi
    sleep 0.2
done
tail "$state"/*.log >&2
exit 1
