// printf and its kin. The C is the same everywhere, but each target has a `va_list` of its own.

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "system.h"

int enzbench_c_vfprintf(void *stream, const char *format, va_list arguments) {
    char short_text[256], *text = short_text;
    va_list again;
    va_copy(again, arguments);
    enter_runtime();
    int length = vsnprintf(text, sizeof short_text, format, arguments);
    if (length >= (int)sizeof short_text) {
        text = malloc(length + UINT64_C(1));
        length = text ? vsnprintf(text, length + UINT64_C(1), format, again) : -1;
    }
    leave_runtime();
    va_end(again);
    if (length > 0) write_text(stream, text, length);
    if (text != short_text) {
        enter_runtime();
        free(text);
        leave_runtime();
    }
    return length;
}

int enzbench_c_vprintf(const char *format, va_list arguments) {
    return enzbench_c_vfprintf(standard_output(), format, arguments);
}

int enzbench_c_fprintf(void *stream, const char *format, ...) {
    RETURN_WITH_ARGUMENTS(enzbench_c_vfprintf(stream, format, arguments));
}

int enzbench_c_printf(const char *format, ...) {
    RETURN_WITH_ARGUMENTS(enzbench_c_vprintf(format, arguments));
}
