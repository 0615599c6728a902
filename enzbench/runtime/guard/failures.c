// The one way out of compiled code when it fails: note why and where, and jump back to entry.c.

#include "../systems/system.h"
#include "python.h"

PyObject *enzbench_explain_failure;  // A Python function: see backend/bridge/faults.py.

// The names by which that function knows them.
static const char CAUSES[][16] = {
    [RAISED] = "raised",
    [OUT_OF_MEMORY] = "out_of_memory",
    [DOUBLE_FREE] = "double_free",
    [INVALID_FREE] = "invalid_free",
    [STACK_OVERFLOW] = "stack_overflow",
    [BAD_POINTER] = "bad_pointer",
    [BAD_DIVISION] = "bad_division",
    [TRAPPED] = "trapped",
    [ABORTED] = "aborted",
    [EXITED] = "exited",
    [INTERRUPTED] = "interrupted",
};

// `stop` is null, unless a fault or a tick has stopped the code.
void trace_stack(const Stop *stop, void **trace, int length) {
    trace[0] = stop ? stop->pc + 1 : NULL;  // Like a return address, it points past the instruction's start.
    trace_callers(stop, trace + 1, length - 1);
}

[[gnu::noinline]] void fail_at(const Stop *stop, Cause cause, int64_t a, int64_t b, int64_t c) {
    Thread *thread = this_thread();
    move_to(thread, FAILING);
    thread->failure = (Failure){cause, {a, b, c}};
    // After a call through a wild pointer nothing can be unwound, but the return address is at hand.
    if (cause == BAD_POINTER && a == (intptr_t)stop->pc) thread->failure.trace[0] = return_address(stop);
    else trace_stack(stop, thread->failure.trace, TRACE_LENGTH);
    land(thread);
}

void fail(Cause cause, int64_t a, int64_t b, int64_t c) { fail_at(NULL, cause, a, b, c); }

// Returns only if the fault is none of ours.
void on_fault(const Stop *stop, Cause cause, void *address) {
    Thread *thread = this_thread();
    if (place_of(thread) == IN_PYTHON) return;
    if (place_of(thread) == FAILING) land(thread);  // Tracing has faulted too. What it found must do.
    fail_at(stop, cause, (intptr_t)address, 0, 0);
}

void enzbench_raise(const char *site, int64_t a, int64_t b) { fail(RAISED, (intptr_t)site, a, b); }

void enzbench_c_abort(void) { fail(ABORTED, 0, 0, 0); }

void enzbench_c_exit(int status) { fail(EXITED, status, 0, 0); }

// Needs the GIL. The call still holds its memory, so the explanation can say what has filled it.
void set_exception(Failure *failure, Call *call) {
    if (failure->cause == IN_PYTHON_ALREADY) {
        if (!PyErr_ExceptionMatches(PyExc_KeyboardInterrupt)) return;
        PyErr_Clear();  // Ours will name the line.
        failure->cause = INTERRUPTED;
    }
    int64_t *details = failure->details;
    PyObject *exception =
        PyObject_CallFunction(enzbench_explain_failure, "sLLLLLL", CAUSES[failure->cause], details[0],
                              details[1], details[2], failure->trace, call, enzbench_take_stock);
    if (!exception) return;
    PyObject *type = PyObject_Type(exception);
    PyErr_SetObject(type, exception);
    Py_DecRef(type);
    Py_DecRef(exception);
}
