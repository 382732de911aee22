import os
import socket
import subprocess
import sys

import numpy as np
import pytest
from conftest import ROOT, run_python

from turbjax import storage

JOB = ROOT / "tests" / "host_job.py"


def on_two_hosts(*arguments):
    """Two processes of two devices each, which meet on loopback as the tasks of a Slurm step."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    common = {"JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu", "PYTHONPATH": str(ROOT), "SLURM_JOB_ID": "1"}
    common |= {"SLURM_STEP_NODELIST": "127.0.0.1", "SLURM_NTASKS": "2", "SLURM_LOCALID": "0"}
    common |= {"JAX_COORDINATOR_PORT": str(port), "JAX_COORDINATOR_BIND_ADDRESS": f"127.0.0.1:{port}"}
    inherited = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    processes = [
        subprocess.Popen(
            [sys.executable, JOB, *arguments],
            env=inherited | common | {"SLURM_PROCID": number},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        for number in "01"
    ]
    try:
        return [(process.communicate(timeout=240)[0], process.returncode) for process in processes]
    finally:
        for process in processes:
            process.kill()


def test_two_hosts_survive_a_death_and_end_as_one_process_does(tmp_path):
    assert all(code for _, code in on_two_hosts(tmp_path / "two", "5"))
    (first, first_code), (second, second_code) = on_two_hosts(tmp_path / "two")
    assert (first_code, second_code) == (0, 0), first + second
    assert "from step 4" in first and "from step" not in second
    run_python(JOB, tmp_path / "one")
    (facts, arrays), (expected_facts, expected) = (
        storage.read_archive(tmp_path / name / "result.npz", "result", 1) for name in ("two", "one")
    )
    assert facts == {"loss": pytest.approx(expected_facts["loss"], rel=1e-5), "first": True}
    np.testing.assert_allclose(arrays["samples"], expected["samples"], atol=1e-5)
    assert len(list((tmp_path / "two" / "curves").iterdir())) <= 2
