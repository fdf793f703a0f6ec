import os
import subprocess
import sys
import time

import psutil
import pytest

from pyro_vice.workers import shared_out, started, stop_workers, usable_cores

WORKER = "import sys, time; from pyro_vice.workers import end_with; end_with(int(sys.argv[1]))"
WORKER += "; print(flush=True); time.sleep(300)"
PARENT = "import os, subprocess, sys; "
PARENT += "subprocess.run([sys.executable, '-c', sys.argv[1], str(os.getpid())])"


@pytest.mark.skipif(os.name != "posix", reason="elsewhere an orphan keeps its parent's id")
def test_an_idle_worker_ends_with_a_killed_parent():
    with psutil.Popen([sys.executable, "-c", PARENT, WORKER], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        [worker] = parent.children()
        assert worker.status() != psutil.STATUS_ZOMBIE
        parent.kill()
        # The pipe closes only when the worker, which shares it, has ended too.
        assert parent.communicate(timeout=30)[0] == b""


@pytest.mark.parametrize("dies", [False, True])
def test_each_job_is_done_once_though_a_worker_dies(tmp_path, dies):
    parent = os.getpid()

    def job(name):
        def run(number):
            if os.getpid() != parent:
                (tmp_path / "began").touch()
                if dies:
                    os._exit(1)
            while not (tmp_path / "began").exists():
                time.sleep(0.05)
            return name, number

        return run

    done = sorted(shared_out([job(name) for name in "abc"], 2))
    stop_workers()
    assert [name for name, _ in done] == list("abc")
    assert dict(done)["c"] == (0 if dies else 1)


def test_a_worker_that_has_grown_is_kept():
    def grow():
        sys.held = getattr(sys, "held", None) or b"x" * 400_000_000  # as a GPU's context would
        time.sleep(1.1)  # loky looks once a second
        return os.getpid()

    first, second = (started(1).submit(grow).result() for _ in range(2))
    stop_workers()
    assert first == second


def test_a_users_own_child_process_does_not_wait_for_its_idle_worker(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import multiprocessing\n"
        "from pyro_vice.workers import started\n"
        "def work(): started(1)\n"
        "if __name__ == '__main__':\n"
        "    child = multiprocessing.Process(target=work)\n"
        "    child.start(), child.join(30), child.kill(), child.join()\n"
        "    print(child.exitcode)\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=100)
    assert (done.stdout, done.stderr) == ("0\n", "")


def test_a_machine_that_was_shared_out_is_not_shared_out_again(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert usable_cores() == 1


def test_a_default_fit_on_two_processes_is_quiet_and_leaves_none(study_file, tmp_path):
    command = "-m", "pyro_vice.fit", study_file, "--out", tmp_path, "--jobs", "2", "--no-report"
    # The pipes close only when every process that shares them has ended.
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, timeout=250)
    assert (done.returncode, done.stderr) == (0, "")
    assert "four features, all established" in done.stdout
