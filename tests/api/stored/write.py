"""Writes the samples of today's format. Run it once for each new format, and keep the older folders."""

import pickle
from pathlib import Path

import enzbench as ez
from enzbench.api.pickling import FORMAT

PYTHON = "import numpy as np\ndef f(x):\n    return np.sum(np.sin(x) ** 2)"
C = "double f(const double *x) { return x[0] * x[1] + x[2]; }"

if __name__ == "__main__":
    python, c = ez.compile(PYTHON, tape="mincut").f, ez.compile(C, lang="c").f
    samples = {
        "python-gradient": ez.grad(python, fuse=False),
        "python-batch": ez.batch(python),
        "c-jacobian": ez.jacobian(c, checkpoint=3),
    }
    folder = Path(__file__).with_name(f"format-{FORMAT}")
    folder.mkdir(exist_ok=True)
    for name, sample in samples.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(sample))
