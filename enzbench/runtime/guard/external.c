// Calls back into the interpreter, for `ez.external`.

#include "../systems/system.h"
#include "python.h"

// `callback` reads and writes the two rows of words: see frontends/python/interpreted.py.
void enzbench_interpret(int64_t callback, const void *given, void *answer) {
    enter_runtime();
    move_to(this_thread(), IN_PYTHON);
    int gil = PyGILState_Ensure();
    PyObject *none = PyObject_CallFunction((PyObject *)callback, "LL", given, answer);
    Py_DecRef(none);
    PyGILState_Release(gil);
    if (!none) fail(IN_PYTHON_ALREADY, 0, 0, 0);
    leave_runtime();
}
