"""Code for processors other than this one.

LLVM aborts on what a back end cannot select, such as `long double` for WebAssembly. So this file is
also a program, and each target is compiled in a process of its own.
"""

import subprocess
import sys
from typing import Any, NamedTuple

import llvmlite.binding as llvm

SECONDS = 120


class Target(NamedTuple):
    title: str
    triple: str
    cpu: str
    features: str = ""
    vectors: tuple[int, bool] = (128, False)  # Their bits, and whether they have a fused multiply-add.

    def machine(self) -> Any:
        return _machine(self.triple, self.cpu, self.features)


_X86 = "x86_64-unknown-linux-gnu"
TARGETS = {
    "sse2": Target("x86 SSE2", _X86, "x86-64"),
    "avx2": Target("x86 AVX2", _X86, "x86-64-v3", "", (256, True)),
    "avx512": Target("x86 AVX-512", _X86, "x86-64-v4", "-prefer-256-bit", (512, True)),
    "aarch64": Target("AArch64", "aarch64-unknown-linux-gnu", "generic", "+neon", (128, True)),
    "wasm": Target("WebAssembly", "wasm64-unknown-unknown", "generic", "+simd128"),  # Pointers have 8 bytes.
}


class Unselectable(Exception):
    """With LLVM's complaint."""


def assembly_for(target: str, text: str) -> str:
    """LLVM `text` at -O3 for one of `TARGETS`, or else a comment with LLVM's complaint."""
    try:
        return _in_a_process("assembly", TARGETS[target], text).decode()
    except Unselectable as complaint:
        return f"# {complaint}\n"


def object_for(target: Target, optimised: str) -> bytes:
    return _in_a_process("object", target, optimised)


def _in_a_process(wanted: str, target: Target, text: str) -> bytes:
    command = [sys.executable, "-P", __file__, wanted, target.triple, target.cpu, target.features]
    done = subprocess.run(command, input=text.encode(), capture_output=True, timeout=SECONDS)
    if done.returncode:
        lines = done.stderr.decode(errors="replace").strip().splitlines() or ["it stopped without a message"]
        raise Unselectable(f"LLVM cannot compile this for {target.title}: {lines[0]}")
    return done.stdout


def _machine(triple: str, cpu: str, features: str) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return llvm.Target.from_triple(triple).create_target_machine(
        cpu=cpu, features=features, opt=3, reloc="pic", codemodel="default"
    )


def _compile(wanted: str, machine: Any, text: str) -> bytes:
    module = llvm.parse_assembly(text)
    if wanted == "object":
        return bytes(machine.emit_object(module))
    machine.set_asm_verbosity(True)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization = tuning.slp_vectorization = True
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return str(machine.emit_assembly(module)).encode()


if __name__ == "__main__":
    sys.stdout.buffer.write(_compile(sys.argv[1], _machine(*sys.argv[2:]), sys.stdin.buffer.read().decode()))
