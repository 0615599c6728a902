"""What a timing was measured on."""

import re
from pathlib import Path

import llvmlite.binding as llvm

from enzbench.backend.machine import vectors


def cpu_name() -> str:
    """The maker's name for it where the system tells, and LLVM's name for its design."""
    design: str = llvm.get_host_cpu_name()
    info = Path("/proc/cpuinfo")
    model = (
        re.search(r"^model name\s*:\s*(.+)", info.read_text(encoding="utf-8"), re.M)
        if info.exists()
        else None
    )
    return f"{' '.join(model[1].split())} ({design})" if model else design


def vector_bits() -> int:
    """The width of its widest vector registers."""
    return vectors().bits
