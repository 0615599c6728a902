"""How many CPUs this process may use."""

import math
import os
from pathlib import Path

_GROUPS = Path("/sys/fs/cgroup")


def usable_cpus() -> int:
    """Those that it may run on, or fewer if its container has a quota."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([allowed, *quotas(_GROUPS, _text_of(Path("/proc/self/cgroup")))])


def quotas(root: Path, memberships: str) -> list[int]:
    """In CPUs, of each control group around the process. Linux has two layouts for them."""
    found = []
    for _, controllers, group in (line.split(":", 2) for line in memberships.splitlines()):
        if not controllers or "cpu" in controllers.split(","):
            own = Path(group.lstrip("/"))
            for folder in (root / controllers / each for each in (own, *own.parents)):
                names = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
                words = [word for name in names for word in _text_of(folder / name).split()]
                if len(words) == 2 and all(map(str.isdecimal, words)):  # No quota reads "max", or "-1".
                    found.append(math.ceil(int(words[0]) / int(words[1])))
    return found


def _text_of(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
