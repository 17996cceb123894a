"""Which rank a process's trace gets from its launcher, and how ranks stop together."""

import pytest
from fake import recording_in, records

from whygrad._core.settings import Settings
from whygrad._core.stopping import Stopping


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({"RANK": "1", "WORLD_SIZE": "4"}, [(1, 4)]),
        ({"RANK": "1"}, [(1, None)]),
        ({"OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": "2"}, [(0, 2)]),
        ({"SLURM_PROCID": "3", "SLURM_STEP_NUM_TASKS": "8"}, [(3, 8)]),
        ({"SLURM_PROCID": "0", "SLURM_NTASKS": "8"}, []),  # a batch script that starts one process
        ({"RANK": "-1"}, []),
    ],
)
def test_a_launcher_gives_the_rank_even_if_the_program_sets_it(environment, expected, tmp_path, monkeypatch):
    recording = recording_in(tmp_path)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    recording.flush()
    recording.close()
    assert [
        (each["rank"], each.get("world_size")) for each in records(recording.writer, "amend_run")
    ] == expected


def test_ranks_that_hear_of_a_stop_a_step_apart_stop_at_the_same_step(tmp_path):
    settings = Settings(str(tmp_path), stop_file=str(tmp_path / "stop"))
    first, second = Stopping(settings), Stopping(settings)
    assert second.reason(10, is_one_of_several=True) is None
    (tmp_path / "stop").touch()
    last_of_first = next(step for step in range(10, 20) if first.reason(step, is_one_of_several=True))
    last_of_second = next(step for step in range(11, 20) if second.reason(step, is_one_of_several=True))
    assert last_of_first == last_of_second == 12
