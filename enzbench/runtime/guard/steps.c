// The native half of calling/steps.py: a METH_FASTCALL function that follows a table of steps.

#include <string.h>

#include "guard.h"
#include "python.h"

typedef union Slot {
    int64_t integer;
    uint64_t bits;
    double real;
    float single;
    void *pointer;
} Slot;

// A step takes the addresses of up to six slots, and returns whether to go on.
typedef struct {
    bool (*action)(Slot *, Slot *, Slot *, Slot *, Slot *, Slot *);
    int64_t operands[6];
} Step;

typedef struct {
    int64_t fewest, most;  // Arguments. They go into the first slots, over their defaults.
    int64_t slot_count;
    int64_t result;    // Its slot, which stays null unless every step succeeds.
    int64_t run;       // The number of the step that runs the entry.
    int64_t releases;  // From this number on, the steps release things, whatever has happened.
    int64_t step_count;
    PyObject *general;  // The Python callable for every other call.
    Slot initial[];     // The steps follow these.
} Table;

// Returns the number of the step that stopped, or `end`.
static int64_t follow(const Table *table, Slot *slots, int64_t number, int64_t end) {
    const Step *steps = (const Step *)(table->initial + table->slot_count);
    for (; number < end; number++) {
        const int64_t *at = steps[number].operands;
        if (!steps[number].action(slots + at[0], slots + at[1], slots + at[2], slots + at[3], slots + at[4],
                                  slots + at[5]))
            break;
    }
    return number;
}

PyObject *enzbench_shortcut(PyObject *self, PyObject *const *args, int64_t count, PyObject *keywords) {
    const Table *table = (const Table *)PyBytes_AsString(PyTuple_GetItem(self, 0));
    if (table->fewest <= count && count <= table->most && !keywords) {
        Slot slots[table->slot_count];
        memcpy(slots, table->initial, sizeof slots);
        memcpy(slots, args, count * sizeof(Slot));
        int64_t reached = follow(table, slots, 0, table->releases);
        follow(table, slots, table->releases, table->step_count);
        if (reached >= table->run) return slots[table->result].pointer;
        // Nothing has happened yet, so the general path can take over, and explain any error better.
        if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception)) return NULL;  // An interrupt.
        PyErr_Clear();
    }
    return PyObject_Vectorcall(table->general, args, count, keywords);
}

// ---- Requirements

// Whether the bits of `value` under `mask` are one of two.
bool enzbench_step_either(Slot *value, Slot *one, Slot *other, Slot *mask, Slot *, Slot *) {
    return (value->bits & mask->bits) == one->bits || (value->bits & mask->bits) == other->bits;
}

bool enzbench_step_within(Slot *value, Slot *start, Slot *stop, Slot *, Slot *, Slot *) {
    return start->integer <= value->integer && value->integer < stop->integer;
}

// Whether a C function of at most three words returns the `expected` int.
bool enzbench_step_expect(Slot *expected, Slot *callee, Slot *first, Slot *second, Slot *third, Slot *) {
    int (*function)(uint64_t, uint64_t, uint64_t) = callee->pointer;
    return function(first->bits, second->bits, third->bits) == (int)expected->integer;
}

bool enzbench_step_apart(Slot *start, Slot *bytes, Slot *other_start, Slot *other_bytes, Slot *, Slot *) {
    return start->bits + bytes->bits <= other_start->bits ||
           other_start->bits + other_bytes->bits <= start->bits;
}

// Reads a Python int, which must lie between `low` and `high`.
bool enzbench_step_integer(Slot *to, Slot *object, Slot *low, Slot *high, Slot *, Slot *) {
    int overflow;
    to->integer = PyLong_AsLongLongAndOverflow(object->pointer, &overflow);
    return !overflow && low->integer <= to->integer && to->integer <= high->integer;
}

// ---- Moving and converting

bool enzbench_step_double(Slot *to, Slot *object, Slot *, Slot *, Slot *, Slot *) {
    to->real = PyFloat_AsDouble(object->pointer);
    return true;
}

bool enzbench_step_load(Slot *to, Slot *base, Slot *offset, Slot *, Slot *, Slot *) {
    *to = *(Slot *)((char *)base->pointer + offset->integer);
    return true;
}

bool enzbench_step_address(Slot *to, Slot *slot, Slot *, Slot *, Slot *, Slot *) {
    to->pointer = slot;
    return true;
}

bool enzbench_step_multiply_add(Slot *to, Slot *left, Slot *right, Slot *addend, Slot *, Slot *) {
    to->bits = left->bits * right->bits + addend->bits;
    return true;
}

// Fills `to` from a shadow, or with zeros if that is the primal itself, which marks a constant.
bool enzbench_step_copy_shadow(Slot *to, Slot *shadow, Slot *primal, Slot *bytes, Slot *, Slot *) {
    if (shadow->pointer == primal->pointer) memset(to->pointer, 0, bytes->bits);
    else memcpy(to->pointer, shadow->pointer, bytes->bits);
    return true;
}

// Sign-extends an integer that has `spare` unused high bits.
bool enzbench_step_extend(Slot *to, Slot *from, Slot *spare, Slot *, Slot *, Slot *) {
    to->integer = (int64_t)(from->bits << spare->bits) >> spare->bits;
    return true;
}

bool enzbench_step_narrow(Slot *to, Slot *from, Slot *, Slot *, Slot *, Slot *) {
    to->single = from->real;
    return true;
}

bool enzbench_step_widen(Slot *to, Slot *from, Slot *, Slot *, Slot *, Slot *) {
    to->real = from->single;
    return true;
}

// ---- Calling

bool enzbench_step_float(Slot *to, Slot *from, Slot *, Slot *, Slot *, Slot *) {
    to->pointer = PyFloat_FromDouble(from->real);
    return to->pointer;
}

// Calls a C function of at most four words, which stops the attempt by returning null.
bool enzbench_step_call(Slot *to, Slot *callee, Slot *first, Slot *second, Slot *third, Slot *fourth) {
    void *(*function)(uint64_t, uint64_t, uint64_t, uint64_t) = callee->pointer;
    to->pointer = function(first->bits, second->bits, third->bits, fourth->bits);
    return to->pointer;
}

// Calls a C function that gives something back, unless the steps stopped before they took it.
bool enzbench_step_release(Slot *callee, Slot *taken, Slot *second, Slot *, Slot *, Slot *) {
    void (*function)(uint64_t, uint64_t) = callee->pointer;
    if (taken->bits) function(taken->bits, second->bits);
    return true;
}

// The frame and the extents are rows of slots.
bool enzbench_step_run(Slot *to, Slot *thunk, Slot *frame, Slot *extents, Slot *count, Slot *release_gil) {
    to->pointer =
        enzbench_guarded(thunk->pointer, frame, (Extent *)extents, count->integer, release_gil->bits);
    return to->pointer;
}
