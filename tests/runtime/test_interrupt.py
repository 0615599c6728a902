"""An interrupt names the loop that it stopped, even one that is a single instruction."""

import signal
import threading

import pytest

import enzbench as ez

SOURCE = """double weigh(double x) {
  double s = 0;
  for (unsigned i = 3; i >= 0; i--) s += x * i;
  return s;
}
double store(double x) {
  static volatile double last; last = x;
  for (;;) { }
}"""


@pytest.mark.parametrize(("name", "line"), [("weigh", 3), ("store", 8)])
def test_an_interrupt_names_the_line_of_an_endless_loop(name, line):
    f = getattr(ez.compile(SOURCE, "c"), name)
    assert f.stages().primal  # Compiled before the clock starts.
    interrupt = threading.Timer(0.5, signal.raise_signal, [signal.SIGINT])
    with pytest.raises(KeyboardInterrupt, match=f"line {line}: interrupted"):
        interrupt.start()
        f(1.0)
