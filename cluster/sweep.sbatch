#!/usr/bin/env bash
# A sweep on Slurm. With cotrain's environment active, and on a disk that all nodes share:
#
#   sbatch cluster/sweep.sbatch sweep.toml results [options of cotrain run]
#
# It outlives any node but its first. Requeued, or sent again after the time ran out, it resumes.
#SBATCH --job-name=cotrain
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --time=02:00:00
#SBATCH --no-kill
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
spec=${1:?the spec} out=${2:?the folder of results}
cotrain plan "$spec" --out "$out"

RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_MODE=token RAY_AUTH_TOKEN RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=off
attempt=${SLURM_RESTART_COUNT:-0}  # the last one may still be ending, so each has its own port and folder
export RAY_TMPDIR=/tmp/ray-$SLURM_JOB_ID-$attempt

# Ray would take the whole machine for its own. Its ports are left to the system, as jobs share nodes.
cpus=${SLURM_CPUS_PER_TASK:-1}
options=(--num-cpus="$cpus" --min-worker-port=0 --max-worker-port=0 --dashboard-agent-listen-port=0 --block)
bytes=$((${SLURM_MEM_PER_NODE:-$((${SLURM_MEM_PER_CPU:-0} * cpus))} << 20))
if [ "$bytes" -gt 0 ]; then
    options+=(--object-store-memory=$((bytes * 3 / 10)) --memory=$((bytes * 7 / 10)))
fi
ip_of() {
    python -c 'import socket, sys; print(socket.gethostbyname(sys.argv[1]))' \
        "$(scontrol show node "$1" | sed -n 's/.*NodeAddr=\([^ ]*\).*/\1/p')"
}

# Not `ray symmetric-run`: it hides the command's exit status, and ends every Ray on the machine.
# Slurm ends these with the job, and no others.
head=$(ip_of "$SLURMD_NODENAME") port=$((20000 + (SLURM_JOB_ID + 1009 * attempt) % 10000))
ray start --head --node-ip-address="$head" --port="$port" --include-dashboard=false "${options[@]}" >/dev/null &
ray_head=$!
until ray health-check --address="$head:$port" 2>/dev/null; do
    kill -0 "$ray_head" 2>/dev/null || { echo "Ray did not start on $SLURMD_NODENAME." >&2; exit 1; }
    sleep 1
done
# A step for each node, as a step ends with any of its nodes. srun does not always inherit the CPUs.
for node in $(scontrol show hostnames "$SLURM_JOB_NODELIST" | grep -vxF "$SLURMD_NODENAME" || true); do
    srun --nodes=1 --ntasks=1 --nodelist="$node" --cpus-per-task="$cpus" \
        ray start --address="$head:$port" --node-ip-address="$(ip_of "$node")" "${options[@]}" >/dev/null &
done
# Nodes that come later than this are used as they join.
timeout 120 python - "$head:$port" "$SLURM_JOB_NUM_NODES" >/dev/null 2>&1 <<'END' || true
import sys, time, ray
ray.init(sys.argv[1])
while len(ray.nodes()) < int(sys.argv[2]):
    time.sleep(0.5)
END

# In the shell's place: a driver whose shell has ended can escape Slurm's kill, and hold the store for the
# minute that it waits for Ray's head.
exec cotrain run "$spec" --out "$out" --address "$head:$port" "${@:3}"
