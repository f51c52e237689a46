// The precompiled header of the plain modules: those that never touch Python.
//
// Cython writes set-up code for every module, though nothing imports these. The build renames its
// entry point to the one below. That is static and unused, so the C++ compiler drops the set-up
// code, and with it every reference to Python.
#pragma once

#include <Python.h>

extern "C" {
[[maybe_unused]] static PyObject *gcn_never_imported(void);
}

// Parsing these takes as long as compiling the average module.
#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <ios>
#include <mutex>
#include <stdexcept>
