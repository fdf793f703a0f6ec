import contextlib
import signal
import subprocess
import sys

import psutil
import pytest

from pyro_vice import RunFolderError
from pyro_vice.report.background import ReportWriter


def test_the_worker_writes_the_report_and_passes_on_its_messages(run_folder, tmp_path, caplog):
    with ReportWriter(warm_up=True) as writer:
        writer.write(run_folder, tmp_path / "page.html", str(tmp_path), None)
        with pytest.raises(RunFolderError, match="no run folder"):
            writer.write(tmp_path / "absent", tmp_path / "page.html", None, None)
    assert "4 dimensions of 24 items" in (tmp_path / "page.html").read_text()
    (record,) = caplog.records
    assert record.name == "pyro_vice.report.background"
    assert "24 of 24 items have none" in record.message


def test_the_worker_ends_when_the_command_is_killed(tmp_path):
    (tmp_path / "signal.py").write_text("print('a script of the user, not a library')")
    script = (
        "from pyro_vice.report.background import ReportWriter\n"
        "with ReportWriter(warm_up=True): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with psutil.Popen([sys.executable, "-P", "-c", script], cwd=tmp_path, **pipes) as process:
        assert process.stdout.readline() == b"\n"
        children = process.children(recursive=True)
        process.send_signal(signal.SIGKILL)
        assert children
        assert process.stdout.read() == b""  # ends when the last child has closed its copy
    for child in psutil.wait_procs(children, timeout=2)[1]:
        with contextlib.suppress(psutil.NoSuchProcess):
            assert child.status() == psutil.STATUS_ZOMBIE
