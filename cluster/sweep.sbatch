#!/usr/bin/env bash
# A sweep on Slurm. With cotrain's environment active, and on a disk that all nodes share:
#
#   sbatch cluster/sweep.sbatch sweep.toml results
#
# If the time runs out, send it again: it resumes.
#SBATCH --job-name=cotrain
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --time=02:00:00
set -euo pipefail
spec=${1:?the spec} out=${2:?the folder of results}
cotrain plan "$spec" --out "$out"

RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_MODE=token RAY_AUTH_TOKEN RAY_USAGE_STATS_ENABLED=0
head=$(hostname)
address=$head:$((20000 + SLURM_JOB_ID % 10000))
cpus=--num-cpus=$SLURM_CPUS_PER_TASK

# Not `ray symmetric-run`: it hides the command's exit status, and ends every Ray on the machine.
# Slurm ends these with the job, and no others.
ray start --head --port="${address##*:}" "$cpus" --include-dashboard=false --block &
for _ in $(seq 60); do
    ray health-check --address="$address" 2>/dev/null && break
    sleep 2
done
if [ "$SLURM_JOB_NUM_NODES" -gt 1 ]; then
    others=$((SLURM_JOB_NUM_NODES - 1))
    srun --nodes="$others" --ntasks="$others" --exclude="$SLURMD_NODENAME" \
        ray start --address="$address" "$cpus" --block &
fi

cotrain run "$spec" --out "$out" --address "$address"  # nodes are used as they join
