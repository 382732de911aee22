#!/bin/bash
# Train on two nodes of four GPUs: sbatch examples/train.sbatch /path/to/flow.nc
# The same submission resumes the run, so a job that reaches its time limit can simply be sent again.
#SBATCH --job-name=turbjax
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gres=gpu:4
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --signal=TERM@120

srun --kill-on-bad-exit .venv/bin/python -m experiments.main --config=configs/palette.py --mode=train \
    --workdir=runs/cluster --config.data.path="$1" \
    --config.train.settings.batch=256 --config.train.budget.steps=200000
