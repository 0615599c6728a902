"""Assembly for processors other than this one.

LLVM aborts on what a back end cannot select, such as `long double` for WebAssembly. So this file is
also a program, and each target is compiled in a process of its own.
"""

import subprocess
import sys
from typing import NamedTuple

import llvmlite.binding as llvm

SECONDS = 120


class Target(NamedTuple):
    title: str
    triple: str
    cpu: str
    features: str = ""


TARGETS = {
    "sse2": Target("x86 SSE2", "x86_64-unknown-linux-gnu", "x86-64"),
    "avx2": Target("x86 AVX2", "x86_64-unknown-linux-gnu", "x86-64-v3"),
    "avx512": Target("x86 AVX-512", "x86_64-unknown-linux-gnu", "x86-64-v4", "-prefer-256-bit"),
    "aarch64": Target("AArch64", "aarch64-unknown-linux-gnu", "generic", "+neon"),
    "wasm": Target("WebAssembly", "wasm64-unknown-unknown", "generic", "+simd128"),  # Pointers have 8 bytes.
}


def assembly_for(target: str, text: str) -> str:
    """LLVM `text` at -O3 for one of `TARGETS`, or else a comment with LLVM's complaint."""
    done = subprocess.run(
        [sys.executable, "-P", __file__, target],
        input=text,
        capture_output=True,
        encoding="utf-8",
        timeout=SECONDS,
    )
    if done.returncode:
        complaint = next(iter(done.stderr.strip().splitlines()), "it stopped without a message")
        return f"# LLVM cannot compile this for {TARGETS[target].title}: {complaint}\n"
    return done.stdout


def _compile(target: Target, text: str) -> str:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(target.triple).create_target_machine(
        cpu=target.cpu, features=target.features, opt=3, reloc="pic", codemodel="default"
    )
    machine.set_asm_verbosity(True)
    module = llvm.parse_assembly(text)
    module.triple, module.data_layout = target.triple, str(machine.target_data)
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization = tuning.slp_vectorization = True
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return str(machine.emit_assembly(module))


if __name__ == "__main__":
    sys.stdout.buffer.write(_compile(TARGETS[sys.argv[1]], sys.stdin.buffer.read().decode()).encode())
