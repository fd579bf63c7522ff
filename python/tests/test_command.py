"""The command that comes with the package. Its own tests are in crates/restride-cli."""

import subprocess
import sys

import numpy as np

START = "import sys, restride_command; status = restride_command.main(); "


def test_the_command_runs_without_numpy(tmp_path):
    np.save(tmp_path / "é.npy", np.arange(6).reshape(2, 3))
    program = START + "assert status == 0 and not {'numpy', 'restride'} & set(sys.modules)"
    arguments = ["convert", "é.npy", "out.npy", "--permute", "1,0"]
    subprocess.run([sys.executable, "-c", program, *arguments], cwd=tmp_path, check=True)
    assert np.load(tmp_path / "out.npy").tolist() == [[0, 3], [1, 4], [2, 5]]


def test_the_command_fails_with_its_own_status(tmp_path):
    for arguments, status in [(["info", "missing.npy"], 1), (["info"], 2)]:
        command = [sys.executable, "-c", START + "sys.exit(status)", *arguments]
        outcome = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert outcome.returncode == status and outcome.stderr.startswith("error: ")
