"""A number that is read over an active one has no derivative."""

import pytest

import enzbench as ez

SOURCE = """
#include <stdio.h>
double scanned(double x) {
    const char *lines[] = {"2 3", "5 7", "11"};
    double v = 0, sum = 0;
    float w = 0;
    for (int i = 0, n; i < 3; i++) {
        sscanf(lines[i], "%n%lf %f", &n, &v, &w);
        v *= x, w *= x;
        sum += v + w;
    }
    return sum;
}
double loaded(double x) {
    double data[] = {2, 3, 5}, block[2] = {0}, sum = 0;
    FILE *file = tmpfile();
    fwrite(data, 8, 3, file), rewind(file);
    while (fread(block, 8, 2, file))
        for (int i = 0; i < 2; i++) sum += block[i] *= x;
    fclose(file);
    return sum;
}
"""


# The last read of each falls short, and leaves one number as it was: 28x + 7x² and 10x + 3x².
@pytest.mark.parametrize(("name", "wanted"), [("scanned", (84, 56)), ("loaded", (32, 22))])
def test_reading_erases_the_derivative_of_just_what_it_overwrites(name, wanted):
    f = getattr(ez.compile(SOURCE, "c"), name)
    assert ez.value_and_grad(f)(2.0) == wanted
    assert ez.jvp(f, (2.0,), (1.0,)) == wanted
