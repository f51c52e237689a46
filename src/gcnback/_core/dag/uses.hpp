// The uses of a node, in the order in which they were added.
#pragma once

#include "gcnback/_core/support/arena.hpp"

namespace gcn {

// Each T has a `next`, and a `link` to the pointer that leads to it. Unlike a List it cannot be
// walked backwards, but adding takes no branch, which would be hard to predict.
template <class T> struct Uses {
  T *first;
  T **tail; // the pointer that is null
  uint32_t size;

  using iterator = Walker<T>;
  iterator begin() { return {first}; }
  iterator end() { return {nullptr}; }

  void open() { tail = &first; }
  void append(T *use) {
    use->next = nullptr;
    use->link = tail;
    *tail = use;
    tail = &use->next;
    ++size;
  }
  void remove(T *use) {
    *use->link = use->next;
    (use->next ? use->next->link : tail) = use->link;
    --size;
  }
};

} // namespace gcn
