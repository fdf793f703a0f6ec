import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pyro_vice import FitError
from pyro_vice.workflow import jobs
from pyro_vice.workflow.jobs import Runner
from pyro_vice.workflow.preparation import prepare

SEEDS = 6


@pytest.fixture(scope="module")
def in_turn(fit_plain, judgments):
    return fit_plain(judgments, seeds=SEEDS, jobs=1, device="cpu")


def assert_same(run, expected):
    assert run.summary["seeds"] == expected.summary["seeds"]
    for ours, theirs in zip(run.seeds, expected.seeds, strict=True):
        assert np.array_equal(ours.loc, theirs.loc)


def test_the_median_seed_is_the_result(in_turn, planted):
    seeds = in_turn.summary["seeds"]
    median = int(np.argsort(seeds["tuning_cross_entropy"])[2])
    assert in_turn.summary["seed"] == median
    assert np.array_equal(in_turn.posterior.loc, in_turn.seeds[median].loc)
    assert seeds["reproducible_kept"]["mean"] == 1
    assert seeds["reproducible_pruned"]["mean"] < 0.2
    assert np.corrcoef(planted.T, in_turn.consensus.embedding.T)[:4, 4:].max(1).min() > 0.95
    shown = [("item01", "item02", "item08")]
    average = in_turn.predict(shown, average=True)["p_odd_3"][0]
    each = [type(in_turn)(seed).predict(shown)["p_odd_3"][0] for seed in in_turn.seeds]
    assert average == pytest.approx(np.mean(each))


def test_local_processes_give_the_same_result(fit_plain, judgments, in_turn):
    assert_same(fit_plain(judgments, seeds=SEEDS, jobs=2, device="cpu"), in_turn)


def test_a_dask_cluster_gives_it_though_a_worker_is_killed(fit_plain, judgments, in_turn, tmp_path):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        address = cluster.scheduler_address
        start = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--nthreads", "1"]
        start += ["--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]
        start += ["--local-directory", str(tmp_path)]
        workers = [
            subprocess.Popen([*start, "--name", f"w{n}"], stderr=subprocess.DEVNULL, env=os.environ)
            for n in range(2)
        ]

        def is_fitting():
            states = list(cluster.scheduler.workers.values())
            busy = [task.key for w in states if w.name == "w0" for task in list(w.processing)]
            return any("work" in str(key) for key in busy)

        with ThreadPoolExecutor() as pool:
            try:
                cluster.wait_for_workers(2, timeout=60)
                result = pool.submit(
                    fit_plain, judgments, seeds=SEEDS, scheduler=address, device="cpu"
                )
                while not is_fitting():
                    assert not result.done()
                    time.sleep(0.01)
                workers[0].kill()
                assert_same(result.result(timeout=300), in_turn)
            finally:
                for worker in workers:
                    worker.kill()
                    worker.wait()


def test_a_failed_job_loses_no_other_and_alone_is_repeated(judgments, tmp_path, monkeypatch):
    problem, real, started = prepare(judgments).problem, jobs.fit_once, []
    work = [
        problem.varied(f"seed {seed}", seed=seed, epochs=10, likelihood="dot") for seed in range(3)
    ]

    def flaky(problem, **options):
        started.append(problem.settings.seed)
        if started == [0, 1]:
            raise FitError("a bad node")
        return real(problem, **options)

    monkeypatch.setattr(jobs, "fit_once", flaky)
    runner = Runner(1, checkpoints=tmp_path)
    assert [fit is None for fit in runner.run(work)] == [False, True, False]
    assert runner.failures == ["The fit for seed 1 failed: a bad node"]
    assert None not in Runner(1, checkpoints=tmp_path).run(work[::-1])
    assert started == [0, 1, 2, 1]
