"""Read the CPU quota that a container sets through Linux's control groups (cgroups)."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath


def cpu_quota(process: Path = Path("/proc/self")) -> float | None:
    """Return how many CPUs' worth of time the process may use, or None if there is no limit.

    A group is also limited by the groups that it is nested in, so this takes the lowest quota.
    """
    try:
        quotas = [_read_quota(group) for group in _cpu_groups(process)]
    except OSError:  # This is not Linux, or /proc is not mounted.
        return None
    return min((quota for quota in quotas if quota is not None), default=None)


def _cpu_groups(process: Path) -> Iterator[Path]:
    """Yield the folders of the process's groups, and of all visible groups that contain them."""
    groups = {}
    for line in _read_lines(process / "cgroup"):
        _, controllers, path = line.split(":", 2)
        if controllers == "":
            groups["cgroup2"] = PurePosixPath(path)
        elif "cpu" in controllers.split(","):
            groups["cgroup"] = PurePosixPath(path)

    for line in _read_lines(process / "mountinfo"):
        mount, _, filesystem = line.partition(" - ")
        group = groups.get(filesystem.split(" ")[0])
        if group is None:
            continue
        # A container usually mounts only its own part of the hierarchy, which starts at `root`.
        root, mount_point = mount.split(" ")[3:5]
        nested = group.relative_to(root) if group.is_relative_to(root) else PurePosixPath()
        for folder in (nested, *nested.parents):
            yield Path(mount_point, folder)


def _read_quota(group: Path) -> float | None:
    """Return the quota of one group in CPUs, or None if it has none."""
    try:
        if (group / "cpu.max").exists():  # cgroup v2
            quota, period = (group / "cpu.max").read_text("ascii").split()
        else:
            quota = (group / "cpu.cfs_quota_us").read_text("ascii").strip()
            period = (group / "cpu.cfs_period_us").read_text("ascii").strip()
    except OSError:  # The CPU controller is not enabled for this group.
        return None
    return None if quota in ("max", "-1") else int(quota) / int(period)


def _read_lines(path: Path) -> list[str]:
    """Return the lines of a file that lists paths, which need not be valid UTF-8."""
    return [os.fsdecode(line) for line in path.read_bytes().splitlines()]
