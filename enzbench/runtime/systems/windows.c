// Windows, on x86-64. Faults and ticks are exceptions, which a vectored handler sees before any other.

#include <malloc.h>
#include <process.h>
#include <setjmp.h>
#include <stdio.h>
#include <windows.h>

#include "system.h"

// The C library has these, but MinGW does not declare them.
[[gnu::returns_twice]] int __intrinsic_setjmp(jmp_buf landing, void *frame);
void _set_thread_local_invalid_parameter_handler(_invalid_parameter_handler handler);

// ---- Memory

static SRWLOCK mutex;

void reset_lock(void) { InitializeSRWLock(&mutex); }

void lock(void) { AcquireSRWLockExclusive(&mutex); }

void unlock(void) { ReleaseSRWLockExclusive(&mutex); }

void *map_pages(uint64_t bytes) {
    return VirtualAlloc(NULL, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void unmap_pages(void *pages, uint64_t) { VirtualFree(pages, 0, MEM_RELEASE); }

// ---- Threads

enum { HANDLER_STACK = 32 * KB };  // Windows keeps this back, for the handler of a stack overflow.

static DWORD key;

Thread *this_thread(void) { return FlsGetValue(key); }

// Without this, the C library ends the process over a bad format. With it, the function returns an error.
static void ignore_bad_argument(const wchar_t *, const wchar_t *, const wchar_t *, unsigned, uintptr_t) {}

// A stack that is committed to its end has no guard pages above what is kept back: an overflow has used them
// up, or this is Wine. The C library lays new ones just under its caller, so we first go down there.
[[gnu::noinline]] static void lay_guard_pages(Thread *thread) {
    char *bottom = (char *)thread->stack_low + 2 * HANDLER_STACK, *here = __builtin_frame_address(0);
    MEMORY_BASIC_INFORMATION pages;
    if (here <= bottom || !VirtualQuery(bottom, &pages, sizeof pages) || pages.State != MEM_COMMIT) return;
    volatile char *filler = alloca(here - bottom);
    _resetstkoflw();
    *filler = 0;
}

void adopt_thread(Thread *thread) {
    ULONG_PTR low, high;
    GetCurrentThreadStackLimits(&low, &high);
    SetThreadStackGuarantee(&(ULONG){HANDLER_STACK});
    _set_thread_local_invalid_parameter_handler(ignore_bad_argument);
    thread->id = GetCurrentThreadId();
    thread->stack_low = low + HANDLER_STACK;
    thread->native =
        OpenThread(THREAD_SUSPEND_RESUME | THREAD_GET_CONTEXT | THREAD_SET_CONTEXT, false, thread->id);
    FlsSetValue(key, thread);
    lay_guard_pages(thread);
}

static void at_thread_exit(void *thread) {
    HANDLE handle = ((Thread *)thread)->native;
    forget_thread(thread);
    CloseHandle(handle);
}

void start_thread(void (*body)(void)) { _beginthread((void (*)(void *))body, 0, NULL); }

// `Sleep` would wake only 64 times a second.
void nap(int64_t microseconds) {
    HANDLE timer =
        CreateWaitableTimerExW(NULL, NULL, CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, TIMER_ALL_ACCESS);
    if (!timer) return Sleep(microseconds / 1000 + 1);  // Windows 10 had no such timer until 2018.
    SetWaitableTimer(timer, &(LARGE_INTEGER){.QuadPart = -10 * microseconds}, 0, NULL, NULL, false);
    WaitForSingleObject(timer, INFINITE);
    CloseHandle(timer);
}

// By the wall clock, since Windows counts a thread's own time only 64 times a second.
int64_t thread_time(void) {
    LARGE_INTEGER count, frequency;
    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&frequency);
    return count.QuadPart * 1e9 / frequency.QuadPart;
}

// ---- Exceptions

enum { TRAP_FLAG = 0x100 };

static char *ntdll;

// There a thread holds the system's locks, waits in the kernel, or is on its way to a handler or back.
static bool is_in_ntdll(char *pc) {
    auto headers = (IMAGE_NT_HEADERS *)(ntdll + ((IMAGE_DOS_HEADER *)ntdll)->e_lfanew);
    return ntdll <= pc && pc < ntdll + headers->OptionalHeader.SizeOfImage;
}

// Windows has no signals. But with its trap flag set, a thread raises an exception after its next
// instruction.
void send_tick(Thread *thread) {
    CONTEXT registers = {.ContextFlags = CONTEXT_CONTROL};
    if (SuspendThread(thread->native) == (DWORD)-1) return;
    if (GetThreadContext(thread->native, &registers) && !is_in_ntdll((char *)registers.Rip)) {
        registers.EFlags |= TRAP_FLAG;
        SetThreadContext(thread->native, &registers);
    }
    ResumeThread(thread->native);
}

static Stop stop_in(CONTEXT *registers) {
    return (Stop){(char *)registers->Rip, (void **)registers->Rsp, registers};
}

static LONG handle_tick(EXCEPTION_POINTERS *exception) {
    if (exception->ExceptionRecord->ExceptionCode != EXCEPTION_SINGLE_STEP || !this_thread())
        return EXCEPTION_CONTINUE_SEARCH;
    exception->ContextRecord->EFlags &= ~TRAP_FLAG;
    Stop stop = stop_in(exception->ContextRecord);
    on_tick(&stop);
    return EXCEPTION_CONTINUE_EXECUTION;
}

static LONG handle_fault(EXCEPTION_POINTERS *exception) {
    Stop stop = stop_in(exception->ContextRecord);
    switch (exception->ExceptionRecord->ExceptionCode) {
        case EXCEPTION_ACCESS_VIOLATION:
        case EXCEPTION_IN_PAGE_ERROR:
            on_fault(&stop, BAD_POINTER, (void *)exception->ExceptionRecord->ExceptionInformation[1]);
            break;
        case EXCEPTION_INT_DIVIDE_BY_ZERO:
        case EXCEPTION_INT_OVERFLOW:
            on_fault(&stop, BAD_DIVISION, NULL);
            break;
        case EXCEPTION_ILLEGAL_INSTRUCTION:
        case EXCEPTION_BREAKPOINT:
            on_fault(&stop, TRAPPED, NULL);
            break;
        case EXCEPTION_STACK_OVERFLOW:
            on_fault(&stop, STACK_OVERFLOW, NULL);
            break;
    }
    return handle_tick(exception);  // Here too, so that no other handler reports a tick.
}

// Ticks go on arriving while the faults are not ours, so they have a handler that stays.
void start_system(void) {
    ntdll = (char *)GetModuleHandleA("ntdll");
    key = FlsAlloc(at_thread_exit);
    AddVectoredExceptionHandler(true, handle_tick);
}

void enzbench_catch_faults(bool on) {
    static void *handler;
    if (on) handler = AddVectoredExceptionHandler(true, handle_fault);
    else RemoveVectoredExceptionHandler(handler);
}

// ---- Leaving compiled code

static bool is_in_a_file(void *pc) { return RtlPcToFileHeader(pc, &(void *){NULL}); }

// The math functions are in the same file as malloc, so only compiled code is known to be safe.
bool takes_no_lock(void *pc) { return !is_in_a_file(pc); }

bool attempt(Thread *thread, Body *body, void *data) {
    jmp_buf landing;
    // Given no frame, longjmp does not try to unwind compiled code, for which Windows has no tables.
    if (__intrinsic_setjmp(landing, NULL)) {
        if (thread->failure.cause == STACK_OVERFLOW) lay_guard_pages(thread);
        return false;
    }
    thread->landing = landing;
    body(data);
    return true;
}

void land(Thread *thread) { longjmp(thread->landing, 1); }

// Changes `registers` to the caller's. False if there is no caller to be found.
static bool step_out(CONTEXT *registers) {
    DWORD64 base, low, high, *frame = (DWORD64 *)registers->Rbp;
    RUNTIME_FUNCTION *function = RtlLookupFunctionEntry(registers->Rip, &base, NULL);
    if (function) {
        RtlVirtualUnwind(0, base, registers->Rip, function, registers, &(void *){NULL}, &(DWORD64){0}, NULL);
    } else if (is_in_a_file((void *)registers->Rip)) {  // A function that has no frame needs no table.
        registers->Rip = *(DWORD64 *)registers->Rsp;
        registers->Rsp += 8;
    } else {  // Compiled code and the runtime keep a chain of frame pointers.
        GetCurrentThreadStackLimits(&low, &high);
        if (registers->Rbp < registers->Rsp || registers->Rbp > high - 16) return false;
        registers->Rbp = frame[0];
        registers->Rip = frame[1];
        registers->Rsp = (DWORD64)(frame + 2);
    }
    return registers->Rip;
}

void trace_callers(const Stop *stop, void **trace, int length) {
    CONTEXT registers;
    if (stop) registers = *(CONTEXT *)stop->context;
    else RtlCaptureContext(&registers);
    for (int k = 0; k < length && step_out(&registers); k++) trace[k] = (void *)registers.Rip;
}

void *return_address(const Stop *stop) { return *stop->sp; }

// ---- The C library

void *standard_output(void) { return stdout; }

void *standard_errors(void) { return stderr; }
