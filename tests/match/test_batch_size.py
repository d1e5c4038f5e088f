"""The pure parts of the fault policy and of running bots."""

import math

import pytest

from nanaref.match.batch_size import LARGEST_BATCH, BatchSizer, fitting
from nanaref.pool.machine import cpu_quota, jobs_that_fit, live_bots_that_fit, memory_room
from nanaref.process.limits import Limits
from nanaref.tournament.disqualification import Conduct


def warmed_up(seconds_each):
    sizer, sizes = BatchSizer(Limits()), []
    for _ in range(30):
        sizes.append(sizer.batch_size)
        sizer.record(sizes[-1], sizes[-1], sizes[-1] * seconds_each)
    return sizer, sizes


def test_a_batch_starts_at_one_and_grows_to_what_fits_the_time_slice():
    assert warmed_up(1e-5)[1][:4] == [1, 2, 4, 8]
    assert warmed_up(1e-5)[1][-1] == LARGEST_BATCH
    assert warmed_up(0.0039)[1][-1] == 5
    assert set(warmed_up(0.1)[1]) == {1}


def test_a_batch_stays_well_under_the_message_limit_of_grpc():
    assert (fitting([1000] * 400), fitting([30_000] * 400), fitting([3 << 20])) == (400, 69, 1)


def singles_before_a_batch(sizer):
    singles = 0
    while sizer.batch_size == 1:
        sizer.record(1, 1, 1e-5)
        singles += 1
    return singles


def test_unexplained_failures_of_batches_mean_ever_longer_spells_of_single_calls():
    sizer, spells = warmed_up(1e-5)[0], []
    for _ in range(3):
        sizer.record(sizer.batch_size, 0, 0.001)
        spells.append(singles_before_a_batch(sizer))
    assert spells == [50, 400, 3200]


def test_a_failure_that_one_decision_explains_is_no_strike():
    sizer = warmed_up(1e-5)[0]
    sizer.record(sizer.batch_size, 0, 0.001)
    sizer.pardon()
    assert singles_before_a_batch(sizer) == 1


def test_a_long_look_at_unanswered_decisions_is_a_strike():
    sizer = warmed_up(1e-5)[0]
    sizer.record(400, 399, 0.5)
    assert singles_before_a_batch(sizer) == 50


def verdict(begun, broke):
    conduct = Conduct()
    conduct.note(range(begun), broke)
    return conduct.verdict


def test_ten_breakdowns_running_disqualify():
    assert verdict(1000, range(9)) is None
    assert "10 matches running" in verdict(1000, [0, 1, 2, 3, 9, 8, 7, 6, 5, 4])


def test_scattered_breakdowns_must_exceed_both_ten_and_two_percent():
    assert verdict(30, range(0, 20, 2)) is None
    assert "11 of the 30" in verdict(30, range(0, 22, 2))
    assert verdict(1000, range(0, 40, 2)) is None
    assert "21 of the 1,000" in verdict(1000, range(0, 42, 2))


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    return write


def test_a_containers_memory_limit_is_found_in_either_kind_of_control_group(tmp_path, write):
    assert memory_room(tmp_path) == math.inf
    write("proc/self/cgroup", "0::/outer/inner\n4:memory:/unseen\n")
    write("sys/fs/cgroup/outer/inner/memory.max", "max\n")
    assert memory_room(tmp_path) == math.inf
    write("sys/fs/cgroup/outer/memory.max", "9000\n")
    write("sys/fs/cgroup/outer/memory.stat", "anon 1000\nfile 7000\n")
    assert memory_room(tmp_path) == 8000
    write("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n")
    write("sys/fs/cgroup/memory/memory.stat", "rss 10\ntotal_rss 2000\ntotal_cache 2500\n")
    assert memory_room(tmp_path) == 3000


def test_a_containers_cpu_quota_is_found_in_either_kind_of_control_group(tmp_path, write):
    write("proc/self/cgroup", "0::/outer/inner\n3:cpu,cpuacct:/\n")
    write("sys/fs/cgroup/outer/inner/cpu.max", "max 100000\n")
    assert cpu_quota(tmp_path) == math.inf
    write("sys/fs/cgroup/outer/cpu.max", "400000 100000\n")
    assert cpu_quota(tmp_path) == 4
    write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "150000\n")
    write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n")
    assert cpu_quota(tmp_path) == 1.5


def test_memory_caps_the_jobs_before_it_caps_the_live_bots():
    memory, plain_bot = 12 << 30, 20 << 20
    jobs = jobs_that_fit(memory, bots=60)
    assert jobs == 6
    assert live_bots_that_fit(memory / jobs, plain_bot) >= 60
    assert live_bots_that_fit(memory / 8, plain_bot) < 60
    assert jobs_that_fit(memory, bots=500) == jobs_that_fit(memory, bots=64)
    assert (jobs_that_fit(1 << 20, bots=60), live_bots_that_fit(1 << 20, plain_bot)) == (1, 6)
