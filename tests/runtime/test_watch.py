"""When a wait for workers is worth a word, and when it is given up. The clock is the test's."""

import pytest

from relcon_dask.runtime.watch import Absence, Stall

WAIT = 600


def worker(now, status="running", cpu=3, executing=0):
    metrics = {"cpu": cpu, "memory": 1700 * 2**20, "task_counts": {"executing": executing}}
    return {"status": status, "last_seen": now, "memory_limit": 2**31, "metrics": metrics}


def watch(caplog, look, absence=None, finishes=False):
    """The second of the first warning, the second of giving up, and the cause."""
    stall, warned = Stall("points", "tcp://head:8786", WAIT, 0), None
    for now in range(0, 2 * WAIT, 2):
        if finishes:
            stall.task_finished(now)
        cause = stall.judge(now, look(now), absence)
        if caplog.messages and warned is None:
            warned = now
        if cause:
            return warned, now, cause
    return warned, None, None


def test_paused_workers_end_the_run_within_a_minute_though_they_collect_garbage(caplog):
    warned, ended, cause = watch(caplog, lambda now: dict.fromkeys("ab", worker(now, "paused", 40)))
    assert warned < ended < 60
    assert "2 of 2 workers paused for lack of memory in the stage points" in cause
    assert "1.7 GiB of its 2.0 GiB" in cause
    assert "--memory-limit" in cause


def test_workers_that_pause_and_resume_to_no_end_are_given_up_too(caplog):
    _, ended, _ = watch(caplog, lambda now: {"a": worker(now, ["paused", "running"][now // 2 % 2])})
    assert ended < 60


@pytest.mark.parametrize(
    ("look", "words"),
    [
        (lambda now: {}, "No worker joined the scheduler at tcp://head:8786 within 600 s"),
        (lambda now: {"a": worker(now, executing=1)}, "the workers are idle"),
        (lambda now: {"a": worker(0, cpu=100, executing=1)}, "no heartbeat comes from a"),
    ],
    ids=["gone", "blocked", "suspended"],
)
def test_other_stalls_are_told_within_a_minute_and_end_after_the_wait(caplog, look, words):
    warned, ended, cause = watch(caplog, look)
    assert warned < 60
    assert len(caplog.messages) == 1
    assert WAIT < ended < WAIT + 60
    assert words in cause
    assert "--wait" in cause


@pytest.mark.parametrize("status", ["running", "paused"])
def test_a_long_task_is_mentioned_and_never_ended(caplog, status):
    warned, ended, _ = watch(caplog, lambda now: {"a": worker(now, status, 100, executing=1)})
    assert warned < 60
    assert ended is None
    assert "still computing" in caplog.text


def test_nothing_is_said_while_tasks_finish(caplog):
    assert watch(caplog, lambda now: {"a": worker(now)}, finishes=True) == (None, None, None)


def test_a_worker_that_comes_late_gets_the_whole_wait(caplog):
    _, ended, _ = watch(caplog, lambda now: {"a": worker(now)} if now >= 500 else {})
    assert ended > 500 + WAIT


def test_workers_that_will_never_come_are_not_waited_for(caplog):
    _, ended, cause = watch(caplog, lambda now: {}, Absence("sbatch refused.", final=True))
    assert ended == 0
    assert cause.endswith("sbatch refused.")
