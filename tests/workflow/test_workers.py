import os
import subprocess
import sys

import psutil
import pytest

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
