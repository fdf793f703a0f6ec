import signal
import subprocess
import sys
import time

import pytest

from pyro_vice import load_run


@pytest.mark.parametrize(
    "stop", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT], ids=lambda s: s.name
)
def test_a_killed_fit_resumes_to_the_unbroken_result(command, plain, study_file, tmp_path, stop):
    arguments = ["fit", str(study_file), "--out", str(tmp_path), "--no-report"]
    arguments += ["--likelihood", "dot", "--folds", "0", "--halves", "none"]
    process = subprocess.Popen(
        [sys.executable, "-m", "pyro_vice", *arguments, "--checkpoint-every", "0"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not list(tmp_path.glob(".checkpoints/[!.]*.state.npz")):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)
    process.send_signal(stop)
    message = process.communicate()[1]
    assert process.returncode != 0
    assert stop == signal.SIGKILL or message.strip().endswith(
        "--resume to the same command to continue."
    )

    shorter = tmp_path / "shorter.csv"
    shorter.write_text("\n".join(study_file.read_text().splitlines()[:-1]))
    assert "unfinished run" in command(*arguments, status=1).err
    assert "seed was 0, not 1" in command(*arguments, "--resume", "--seed", 1, status=1).err
    assert "data differ" in command("fit", shorter, *arguments[2:], "--resume", status=1).err
    command(*arguments, "--resume")
    resumed = load_run(tmp_path)
    assert resumed.embedding.equals(plain.embedding)
    assert resumed.history.equals(plain.history)
    assert "finished run" in command(*arguments, status=1).err
    assert "already finished" in command(*arguments, "--resume").err
