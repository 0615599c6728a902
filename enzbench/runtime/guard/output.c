// Printing. What compiled code writes to stdout or stderr goes at once to Python's `sys.stdout` or
// `sys.stderr`, and so into the cell, in order with what Python prints. Other files are C's own business.

#include <stdio.h>
#include <string.h>

#include "../systems/system.h"
#include "python.h"

PyObject *enzbench_print;  // A Python function: see backend/bridge/output.py.

// That function is told how much this call has printed, and returns the new total.
static void print(const char *kind, const void *data, const void *option, int64_t number, int64_t *shape,
                  double real) {
    enter_runtime();
    Thread *thread = this_thread();
    move_to(thread, IN_PYTHON);
    int gil = PyGILState_Ensure();
    PyObject *total = PyObject_CallFunction(enzbench_print, "sLLLLLd", kind, thread->printed, data, option,
                                            number, shape, real);
    if (total) {
        thread->printed = PyLong_AsLongLong(total);
        Py_DecRef(total);
    }
    PyGILState_Release(gil);
    if (!total) fail(IN_PYTHON_ALREADY, 0, 0, 0);
    leave_runtime();
}

void write_text(void *stream, const char *text, uint64_t bytes) {
    bool is_errors = stream == standard_errors();
    if (!is_errors && stream != standard_output()) {
        enter_runtime();
        fwrite(text, 1, bytes, stream);
        leave_runtime();
        return;
    }
    char piece[4 * KB];  // Through a copy, so that a bad pointer faults here and not inside Python.
    for (uint64_t written = 0; written < bytes; written += sizeof piece) {
        uint64_t size = MIN(bytes - written, sizeof piece);
        print("text", memcpy(piece, text + written, size), is_errors ? stream : NULL, size, NULL, 0);
    }
}

// ---- For C. The functions that take a format are in ../systems/formats.c.

uint64_t enzbench_c_fwrite(const void *data, uint64_t each, uint64_t count, void *stream) {
    write_text(stream, data, each * count);
    return count;
}

int enzbench_c_fputs(const char *text, void *stream) {
    write_text(stream, text, strlen(text));
    return 0;
}

int enzbench_c_fputc(int character, void *stream) {
    char byte = character;
    write_text(stream, &byte, 1);
    return (unsigned char)byte;
}

int enzbench_c_putchar(int character) { return enzbench_c_fputc(character, standard_output()); }

int enzbench_c_puts(const char *text) {
    enzbench_c_fputs(text, standard_output());
    return enzbench_c_putchar('\n');
}

// Issues a Python warning. Its site is as for `enzbench_raise`.
void enzbench_warn(const char *site) { print("warning", site, NULL, 0, NULL, 0); }

// ---- For Python's `print`

void enzbench_print_float(double value, const char *format) { print("float", NULL, format, 0, NULL, value); }

void enzbench_print_int(int64_t value, const char *format) { print("int", NULL, format, value, NULL, 0); }

void enzbench_print_array(void *data, const char *dtype, int64_t ndim, int64_t *shape) {
    print("array", data, dtype, ndim, shape, 0);
}
