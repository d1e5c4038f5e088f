import math

import pytest

from nanaref.runner.pool.machine import cpu_quota, memory_room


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
