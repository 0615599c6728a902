// What programs expect of a C library, and Microsoft's lacks. A linker would take these from MinGW.

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <windows.h>

#include "system.h"

// ---- Formats. The library has one function for all of printf's kin, and one for scanf's.

int enzbench_c_vsnprintf(char *text, size_t size, const char *format, va_list arguments) {
    uint64_t options =
        _CRT_INTERNAL_PRINTF_STANDARD_SNPRINTF_BEHAVIOR | _CRT_INTERNAL_PRINTF_STANDARD_ROUNDING;
    return __stdio_common_vsprintf(options, text, size, format, NULL, arguments);
}

int enzbench_c_vsprintf(char *text, const char *format, va_list arguments) {
    return enzbench_c_vsnprintf(text, SIZE_MAX, format, arguments);
}

int enzbench_c_snprintf(char *text, size_t size, const char *format, ...) {
    RETURN_WITH_ARGUMENTS(enzbench_c_vsnprintf(text, size, format, arguments));
}

int enzbench_c_sprintf(char *text, const char *format, ...) {
    RETURN_WITH_ARGUMENTS(enzbench_c_vsprintf(text, format, arguments));
}

int enzbench_c_sscanf(const char *text, const char *format, ...) {
    RETURN_WITH_ARGUMENTS(__stdio_common_vsscanf(0, text, SIZE_MAX, format, NULL, arguments));
}

int enzbench_c_fscanf(FILE *stream, const char *format, ...) {
    RETURN_WITH_ARGUMENTS(__stdio_common_vfscanf(0, stream, format, NULL, arguments));
}

int enzbench_c_scanf(const char *format, ...) {
    RETURN_WITH_ARGUMENTS(__stdio_common_vfscanf(0, stdin, format, NULL, arguments));
}

#define vsnprintf enzbench_c_vsnprintf  // For formats.c, which follows.

// ---- Files and clocks

// A cell's strings are UTF-8, whatever the system's code page.
FILE *enzbench_c_fopen(const char *path, const char *mode) {
    wchar_t wide_path[4096], wide_mode[32];
    bool is_text =
        MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, wide_path, ARRAYSIZE(wide_path)) &&
        MultiByteToWideChar(CP_UTF8, 0, mode, -1, wide_mode, ARRAYSIZE(wide_mode));
    return is_text ? _wfopen(wide_path, wide_mode) : fopen(path, mode);
}

int enzbench_c_strcasecmp(const char *one, const char *other) { return _stricmp(one, other); }

int enzbench_c_strncasecmp(const char *one, const char *other, size_t most) {
    return _strnicmp(one, other, most);
}

// MinGW's <time.h> turns `clock_gettime` into this.
int enzbench_c_clock_gettime64(int clock, struct _timespec64 *time) {
    if (clock == CLOCK_REALTIME) return !_timespec64_get(time, TIME_UTC);
    int64_t now = thread_time();
    *time = (struct _timespec64){now / 1'000'000'000, now % 1'000'000'000};
    return 0;
}

int enzbench_c_gettimeofday(struct timeval *time, void *) {
    struct _timespec64 now;
    _timespec64_get(&now, TIME_UTC);
    *time = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
    return 0;
}

// ---- Mathematics

[[clang::no_builtin]] double enzbench_c_exp10(double x) { return pow(10, x); }

[[clang::no_builtin]] float enzbench_c_exp10f(float x) { return pow(10, x); }

// ---- What code generation calls to divide and convert 128-bit integers

typedef __int128 Wide;
typedef unsigned __int128 UnsignedWide;

static UnsignedWide magnitude(Wide n) { return n < 0 ? -(UnsignedWide)n : (UnsignedWide)n; }

// Long division, in base two.
[[gnu::noinline]] UnsignedWide enzbench_c___udivti3(UnsignedWide n, UnsignedWide divisor) {
    if (!divisor) fail(BAD_DIVISION, 0, 0, 0);
    UnsignedWide quotient = 0;
    for (int bit = 127; bit >= 0; bit--) {
        bool fits = n >> bit >= divisor;
        if (fits) n -= divisor << bit;
        quotient = 2 * quotient + fits;
    }
    return quotient;
}

UnsignedWide enzbench_c___umodti3(UnsignedWide n, UnsignedWide divisor) {
    return n - enzbench_c___udivti3(n, divisor) * divisor;
}

[[gnu::noinline]] Wide enzbench_c___divti3(Wide n, Wide divisor) {
    UnsignedWide quotient = enzbench_c___udivti3(magnitude(n), magnitude(divisor));
    return (n < 0) == (divisor < 0) ? quotient : -quotient;
}

Wide enzbench_c___modti3(Wide n, Wide divisor) { return n - enzbench_c___divti3(n, divisor) * divisor; }

double enzbench_c___floattidf(Wide n) {
    UnsignedWide size = magnitude(n);
    double scale = n < 0 ? -1 : 1;
    // The lowest bit remembers whether any was lost, so that the number is rounded only once.
    for (; size >> 64; scale *= 2) size = size >> 1 | (size & 1);
    return scale * (uint64_t)size;
}

Wide enzbench_c___fixdfti(double x) {
    uint64_t high = fabs(x) / 0x1p64, low = fabs(x) - high * 0x1p64;
    UnsignedWide size = (UnsignedWide)high << 64 | low;
    return x < 0 ? -size : size;
}
