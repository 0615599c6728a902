"""Writes the samples of today's format. Run it once for each new format, and keep the older folders."""

import pickle
import tempfile
from pathlib import Path

import enzbench as ez
from enzbench.api.pickling import FORMAT

PYTHON = "import numpy as np\ndef f(x):\n    return np.sum(np.sin(x) ** 2)"
C = "double f(const double *x) { return x[0] * x[1] + x[2]; }"


def project():
    """Its files are gone by the time that it is pickled."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.h").write_text("double f(const double *x);\n#define LAST 2")
        Path(folder, "model.c").write_text(
            '#include "model.h"\n' + C.replace("2", "LAST").replace("1", "MIDDLE")
        )
        sources, define = [Path(folder, "model.c")], {"MIDDLE": 1}
        return ez.compile("#include <model.h>", "c", include=[folder], define=define, sources=sources).f


if __name__ == "__main__":
    python, c = ez.compile(PYTHON, tape="mincut").f, ez.compile(C, lang="c").f
    samples = {
        "python-gradient": ez.grad(python, fuse=False),
        "python-batch": ez.batch(python),
        "c-jacobian": ez.jacobian(c, checkpoint=3),
        "c-project": ez.grad(project()),
    }
    folder = Path(__file__).with_name(f"format-{FORMAT}")
    folder.mkdir(exist_ok=True)
    for name, sample in samples.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(sample))
