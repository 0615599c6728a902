"""Students' usual mistakes with the C library raise at their line, and the same calls made rightly work."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import enzbench as ez

# `small` has 8 bytes, `heap` 4, `text` is "a-long-word 12", and `file` is open and holds that too.
MISTAKES = {
    'sprintf(small, "%f", x * 1e300);': "IndexError: `sprintf` writes 309 bytes, but `small` has room for 8",
    'sprintf(small, "%s", text);': "IndexError: .* 15 bytes",
    'snprintf(small + 2, 99, "%d", 100000 * which);': "IndexError: .* room for 6",
    "strcpy(heap, text);": "IndexError: `strcpy` writes 15 bytes, .* room for 4",
    '{ char own[4]; strcpy(own, "too long"); n = strlen(own); }': "IndexError: .* `own` has room for 4",
    "copy(small, text);": "IndexError: .* room for 8",
    "strcat(small, text + 9);": "IndexError: .* 9 bytes",
    "strncat(small, text, 5);": "IndexError: .* 9 bytes",
    "strncpy(small, text, 9);": "IndexError: .* 9 bytes",
    "memset(small, 1, 8); n = strlen(small);": "IndexError: .* does not end",
    'memset(small, 1, 8); printf("%d %s", n, small);': "IndexError: .* does not end",
    "fgets(small, 80, file);": "IndexError: `fgets` writes 80 bytes",
    "fread(heap, 8, which, file);": "IndexError: `fread`",
    "fwrite(small, 8, 2, file);": "IndexError: `fwrite` reads 16 bytes",
    'sscanf(text, "%s", small);': "IndexError: `sscanf` writes at least 9 bytes",
    'fscanf(file, "%[^ ] %d", heap, &n);': "IndexError: `fscanf` writes at least 5 bytes",
    'sscanf(text, "%8s", small);': "IndexError: .* 9 bytes",
    'sscanf(text, "%*s %lf", &single);': "IndexError: .*`%lf`, 8 bytes",
    'sscanf("12", "%d", n);': "NativeFault: .* pointer for `%d`, but was given a number",
    'fscanf(file, "%lf", x);': "NativeFault: .* pointer for `%lf`",
    'scanf("%d");': "NativeFault: .* given nothing",
    'fscanf(file, "%s", NULL);': "NativeFault: .* null",
    'fgets("literal", 4, file);': "NativeFault: .* constant",
    'printf("%*d%% %s", 3, n, 3);': "NativeFault: .* pointer for `%s`",
    'fprintf(small, "%g", x);': "NativeFault: `fprintf` needs a file, but was given `small`",
    'fclose("data.txt");': "NativeFault: `fclose` needs a file",
    "fclose(file); fclose(file);": "NativeFault: `fclose` .* already closed",
    'fclose(file); fprintf(file, "%g", x);': "NativeFault: `fprintf` .* already closed",
    "fclose(file); n = fgetc(file);": "NativeFault: .* already closed",
    'fclose(fopen("/nowhere/file", "r"));': "NativeFault: `fclose` .* null file",
}
CASES = "\n".join(f"case {k + 1}: {code} break;" for k, code in enumerate(MISTAKES))
SOURCE = f"""#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static FILE *last; __attribute__((noinline)) void copy(char *to, const char *from) {{ strcpy(to, from); }}
double f(double x, const char *text, int which) {{
    char small[8] = "abc", *heap = malloc(4); int n = 0; float single = 0;
    FILE *file = last = tmpfile(); fputs(text, file); rewind(file);
    switch (which) {{
{CASES}
    default:
        fscanf(file, "%c-%[a-z]-%*s %d", heap, small, &n);
        sscanf(text + 12, "%s %s", heap, small);
        snprintf(small + 4, 99, "%s", heap); strcat(small, "!");
        fflush(NULL); fclose(stdout); printf("%s %.2s\\n", small, text);
    }}
    fclose(file);
    return x * x * n + single + strlen(small) + heap[0];
}}
int close_last(void) {{ return fclose(last); }}
long lines(const char *text) {{
    char *copy = strdup(text), *start = strndup(text, 2), *line = NULL;
    FILE *file = tmpfile(); fputs(copy, file); fputs(start, file); rewind(file);
    size_t size = 0; long digits = 0;
    for (long n; (n = getline(&line, &size, file)) > 0;) digits = 1000 * digits + n + strlen(line);
    free(copy), free(start), free(line), fclose(file);
    return digits;
}}
double scaled(double x, const char *setting) {{
    double factor = 1, offset = strtod(setting + 7, NULL);
    char copy[32];
    sprintf(copy, "%s", setting);
    sscanf(setting, "factor=%lf", &factor);
    return factor * x + offset + (copy[0] - 'f');
}}
"""


@pytest.fixture(scope="module")
def cell():
    return ez.compile(SOURCE, "c")


def test_each_mistake_raises_at_its_line_and_leaves_no_lock(cell):
    for which, (code, complaint) in enumerate(MISTAKES.items(), 1):
        kind, _, message = complaint.partition(": ")
        line = 4 if code.startswith("copy") else 8 + which
        with pytest.raises(getattr(ez, kind, IndexError), match=f"line {line}: {message}"):
            cell.f(1.0, "a-long-word 12", which)
        if not code.startswith("fclose(file)"):
            with ThreadPoolExecutor(1) as other_thread:
                assert other_thread.submit(cell.close_last).result(timeout=20) == 0
        with pytest.raises(ez.NativeFault, match="already closed"):
            cell.close_last()


def test_the_same_calls_made_rightly_work_and_have_a_gradient(cell, capsys):
    assert ez.value_and_grad(cell.f)(2.0, "a-long-word 12", 0) == (4 * 12 + len("long12!") + ord("1"), 48)
    assert capsys.readouterr().out == "long12! a-\n"


def test_a_python_string_may_be_parsed(cell):
    assert cell.scaled(2.0, "factor=1.5") == 4.5
    assert ez.grad(cell.scaled)(2.0, "factor=1.5") == 1.5


def test_strings_that_the_library_allocates_can_be_freed(cell):
    assert cell.lines("a" * 300 + "\n\n") == 602_002_004
