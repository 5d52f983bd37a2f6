"""The daily job: `--state`."""

import errno
import gzip
import json
import signal
import subprocess
import sys

import pytest

from bayes_lecture.cli.lock import held


@pytest.fixture
def state(fit, save, tmp_path):
    """After one day, with a success and a failure."""
    fit("coin", save("y\n1\n0\n", "monday.csv"), "--prior", "alpha=2", "--state", tmp_path / "state.json")
    return tmp_path / "state.json"


def posterior(state):
    return json.loads(state.read_text())["groups"][0]["posterior"]["theta"]


def started(*arguments):
    command = [sys.executable, "-m", "bayes_lecture", "fit", "coin", *arguments]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def test_the_same_command_continues_each_day(fit, refusal, save, state):
    printed = fit("coin", save("y\n1\n"), "--prior", "alpha=2", "--state", state)
    assert printed == json.loads(state.read_text())
    assert posterior(state) == {"alpha": 4, "beta": 2}
    assert "--prior alpha=2" in refusal("fit", "coin", save("y\n0\n"), "--prior", "alpha=3", "--state", state)


def test_the_same_rows_are_refused_unless_allowed(fit, refusal, save, state, tmp_path):
    (packed := tmp_path / "copy.csv.gz").write_bytes(gzip.compress(b"y\n1\n0\n"))
    for option in ("--state", "--prior-from"):
        assert "same content as monday.csv" in refusal("fit", "coin", packed, option, state)
    assert fit("coin", packed, "--state", state, "--allow-repeat")["rows"] == 4


def test_a_log_that_has_grown_is_refused(fit, refusal, save, state):
    fit("coin", save("y\n" + "1\n" * 600), "--state", state)
    assert "--allow-repeat" in refusal("fit", "coin", save("y\n" + "1\n" * 601), "--state", state)


def test_days_without_rows_are_no_repeats(fit, save, state):
    assert [fit("coin", save("y\n"), "--state", state)["rows"] for _ in range(2)] == [2, 2]


def test_bad_input_and_a_full_disk_leave_the_state_whole(refusal, save, state, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = state.read_bytes()
    refusal("fit", "coin", save("y\n1\nmaybe\n"), "--state", state)
    monkeypatch.setattr("os.fsync", full)
    assert "No space left" in refusal("fit", "coin", save("y\n1\n"), "--state", state)
    assert state.read_bytes() == before
    assert not list(state.parent.glob("*.draft"))


def test_results_that_cannot_be_written_say_that_the_rows_were_counted(refusal, save, state, monkeypatch):
    def full(table, stream):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("bayes_lecture.cli.fit_csv.write_csv", full)
    assert "has counted these rows" in refusal("fit", "coin", save("y\n1\n"), "--state", state, "--csv")
    assert posterior(state) == {"alpha": 4, "beta": 2}


def test_a_state_that_the_shell_emptied_is_not_a_fresh_start(refusal, save):
    assert "is empty" in refusal("fit", "coin", save("y\n1\n"), "--state", save("", "state.json"))


def test_a_link_stays_a_link_and_a_private_state_private(fit, save, state):
    state.chmod(0o600)
    (link := state.with_name("link.json")).symlink_to(state)
    fit("coin", save("y\n1\n"), "--state", link)
    assert (link.is_symlink(), state.stat().st_mode & 0o777, posterior(state)["alpha"]) == (True, 0o600, 4)


def test_runs_at_once_take_turns_and_an_interrupted_one_counts_nothing(save, state):
    with held(state, on_wait=pytest.fail):
        runs = [started(save("y\n" + "1\n" * rows, f"{rows}.csv"), "--state", state) for rows in (1, 10, 100)]
        assert all("Waiting" in run.stderr.readline() for run in runs)
        runs[0].send_signal(signal.SIGINT)
        runs[0].wait(60)
    assert [run.communicate(timeout=120)[1] for run in runs][:1] == [""]
    assert [run.returncode for run in runs] == [130, 0, 0]
    assert posterior(state) == {"alpha": 113, "beta": 2}
