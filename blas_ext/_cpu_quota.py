"""The cores' worth of time that a container or a job may use: its control groups' quota."""

import contextlib
import math
import os


def of_process() -> int | None:
    with contextlib.suppress(OSError), open("/proc/self/cgroup", errors="replace") as groups:
        return in_groups(groups.read(), "/sys/fs/cgroup")
    return None


def in_groups(groups: str, mounts: str) -> int | None:
    """The least of each group's and its parents'. A container has its own group at the root."""
    quotas = []
    for line in groups.splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers == "":  # version 2
            root, names = mounts, ["cpu.max"]
        elif "cpu" in controllers.split(","):
            root, names = f"{mounts}/cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        parts = path.rstrip("/").split("/")
        for depth in range(len(parts)):
            with contextlib.suppress(OSError, ValueError):  # as for "max"
                folder = os.path.join(root, *parts[: depth + 1])
                quota, period = (int(word) for name in names for word in _words(folder, name))
                quotas.append(math.ceil(quota / period))
    return min((quota for quota in quotas if quota > 0), default=None)


def _words(folder: str, name: str) -> list[str]:
    with open(os.path.join(folder, name)) as file:
        return file.read().split()
