"""Read the CPU quota that a container sets through Linux's control groups (cgroups).

This runs on every import of the package, so it does without pathlib, which is slow to import.
"""

import os
from collections.abc import Iterator


def cpu_quota(process: str = "/proc/self") -> float | None:
    """Return how many CPUs' worth of time the process may use, or None if there is no limit.

    A group is also limited by the groups that it is nested in, so this takes the lowest quota.
    """
    try:
        quotas = [_read_quota(group) for group in _cpu_groups(process)]
    except OSError:  # This is not Linux, or /proc is not mounted.
        return None
    return min((quota for quota in quotas if quota is not None), default=None)


def _cpu_groups(process: str) -> Iterator[str]:
    """Yield the folders of the process's groups, and of all visible groups that contain them."""
    groups = {}
    for line in _read_lines(f"{process}/cgroup"):
        _, controllers, path = line.split(":", 2)
        if controllers == "":
            groups["cgroup2"] = path
        elif "cpu" in controllers.split(","):
            groups["cgroup"] = path

    for line in _read_lines(f"{process}/mountinfo"):
        mount, _, filesystem = line.partition(" - ")
        group = groups.get(filesystem.split(" ")[0])
        if group is None:
            continue
        # A container usually mounts only its own part of the hierarchy, which starts at `root`.
        root, mount_point = mount.split(" ")[3:5]
        yield mount_point
        while group.strip("/") and group.startswith(root.rstrip("/") + "/"):
            yield os.path.join(mount_point, group.removeprefix(root).lstrip("/"))
            group = os.path.dirname(group)


def _read_quota(group: str) -> float | None:
    """Return the quota of one group in CPUs, or None if it has none."""
    try:
        if os.path.exists(f"{group}/cpu.max"):  # cgroup v2
            quota, period = _read_lines(f"{group}/cpu.max")[0].split()
        else:
            quota = _read_lines(f"{group}/cpu.cfs_quota_us")[0]
            period = _read_lines(f"{group}/cpu.cfs_period_us")[0]
    except OSError:  # The CPU controller is not enabled for this group.
        return None
    return None if quota in ("max", "-1") else int(quota) / int(period)


def _read_lines(path: str) -> list[str]:
    """Return the lines of a file. The paths in it need not be valid UTF-8."""
    with open(path, "rb") as file:
        return [os.fsdecode(line) for line in file.read().splitlines()]
