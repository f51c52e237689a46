// A lowering may find at any depth that the processor lacks what it needs. That ends the lowering,
// but not the compile.
#pragma once

#include <cstdint>

#include "gcnback/_core/support/hints.hpp"

namespace gcn {

struct Lacking {
  uint32_t position;
  const char *message;
};

[[noreturn]] GCN_COLD inline void processor_lacks(uint32_t position, const char *message) {
  throw Lacking{position, message};
}

template <class Lack, class T> Lack catch_lack(void (*run)(T *), T *context) {
  try {
    run(context);
    return {};
  } catch (const Lacking &lack) {
    return {lack.position, lack.message};
  }
}

} // namespace gcn
