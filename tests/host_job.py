"""One process of the job in test_hosts.py: `host_job.py WORKDIR [STEP AT WHICH THE SECOND PROCESS DIES]`."""

import os
import signal
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

from turbjax import Observation, diffusion, hosts, storage
from turbjax.training import Budget, Settings, loop, monitor

hosts.join()
workdir, stepped = Path(sys.argv[1]), monitor.Monitor.stepped


def dying(self, steps, *rest):
    stepped(self, steps, *rest)
    if [str(steps)] == sys.argv[2:] and not hosts.is_first():
        os.kill(os.getpid(), signal.SIGKILL)


def loss(params, key, field):
    return {"loss": jnp.mean((params["mean"] + jax.random.normal(key) - field) ** 2)}


def publish(params, progress):
    observation = Observation(fields, np.eye(4, dtype=bool))
    samples = diffusion.draw(jax.random.key(0), sampler, params, observation, members=3, chunk=3)
    facts = {"loss": progress.validation["loss"], "first": hosts.is_first()}
    storage.write_archive(workdir / "result.npz", "result", 1, facts, {"samples": samples})


def sampler(key, params, observation):
    return observation.paste(params["mean"] + jax.random.normal(key, (4, 4, 1)))


monitor.Monitor.stepped, loop.CHECKPOINT_SECONDS, loop.VALIDATIONS = dying, -1, 1
fields = np.random.default_rng(0).normal(1, size=(11, 4, 4, 1)).astype(np.float32)
task = loop.Task({"mean": np.zeros(1, np.float32)}, loss, loss, fields, fields)
settings, budget = Settings("adam", 0.1, batch=6, warmup_steps=1, validation_fields=6), Budget(steps=8)
with loop.claimed(workdir, {}, settings, budget):
    loop.optimise(task, settings, budget, workdir, publish)
