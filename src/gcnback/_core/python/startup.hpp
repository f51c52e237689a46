// The precompiled header of the modules that face Python.
//
// The stable ABI leaves out the flags of code objects, so each Cython module would import `inspect`
// to learn them. That import takes as long as starting Python. The flags have had these values since
// Python 3.6, and a test compares them with `inspect`'s.
#pragma once

#include <Python.h>

#include <cstring>

#ifndef CO_OPTIMIZED
#define CO_OPTIMIZED 0x1
#define CO_NEWLOCALS 0x2
#define CO_VARARGS 0x4
#define CO_VARKEYWORDS 0x8
#define CO_GENERATOR 0x20
#define CO_COROUTINE 0x80
#define CO_ASYNC_GENERATOR 0x200

// With all of them defined, Cython reads nothing from the module, but still asks for it.
#define PyImport_ImportModule(name) \
  (std::strcmp(name, "inspect") ? PyImport_ImportModule(name) : Py_NewRef(Py_None))
#endif
