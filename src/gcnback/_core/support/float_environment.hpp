// The compiler folds constants with the host's floats, and so needs their default environment.
// Any library in the process may have changed the rounding, turned on flushing or unmasked traps.
#pragma once

#include <cfenv>

namespace gcn {

// Calls run(context), and then restores the caller's modes and flags, even if it throws.
template <class T> void in_default_float_environment(void (*run)(T *), T *context) {
  struct Saved {
    std::fenv_t environment;
    Saved() { std::fegetenv(&environment); }
    ~Saved() { std::fesetenv(&environment); }
  } saved;
  std::fesetenv(FE_DFL_ENV);
  run(context);
}

} // namespace gcn
