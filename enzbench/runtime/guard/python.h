// The part of CPython's stable ABI that we use. Declared here, it serves every version and needs no Python.h.
#pragma once

#include <stdint.h>

typedef struct PyObject PyObject;

extern PyObject *PyExc_Exception, *PyExc_KeyboardInterrupt;

void *PyEval_SaveThread(void);
void PyEval_RestoreThread(void *state);
int PyGILState_Ensure(void);
void PyGILState_Release(int state);

// These need no GIL, and are the same on every system.
unsigned long PyThread_start_new_thread(void (*body)(void *), void *data);
void *PyThread_allocate_lock(void);
int PyThread_acquire_lock(void *lock, int waits);
void PyThread_release_lock(void *lock);

int PyErr_CheckSignals(void);
PyObject *PyErr_Occurred(void);
int PyErr_ExceptionMatches(PyObject *type);
void PyErr_Clear(void);
void PyErr_SetObject(PyObject *type, PyObject *exception);

void Py_DecRef(PyObject *object);
PyObject *PyObject_Type(PyObject *object);
PyObject *PyObject_CallFunction(PyObject *function, const char *format, ...);
PyObject *PyObject_Vectorcall(PyObject *function, PyObject *const *args, uint64_t count, PyObject *keywords);
PyObject *PyTuple_GetItem(PyObject *tuple, int64_t index);
char *PyBytes_AsString(PyObject *bytes);
double PyFloat_AsDouble(PyObject *number);
PyObject *PyFloat_FromDouble(double value);
int64_t PyLong_AsLongLong(PyObject *number);
int64_t PyLong_AsLongLongAndOverflow(PyObject *number, int *overflow);
