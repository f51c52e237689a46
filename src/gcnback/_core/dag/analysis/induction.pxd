"""Counters: header phis that gain a constant in each iteration.

These take a loop with one entry and one latch.
"""
from libc.stdint cimport int64_t, uint32_t, uint64_t

from gcnback._core.dag.node cimport Dag, Loop, Node

# What `value` adds to `phi`, if that is a constant; else 0.
cdef extern int64_t step_from(const Node* phi, const Node* value) noexcept nogil
# How often the header runs unless the loop is left before its latch; 0 if that is unknown.
cdef extern uint64_t trip_count(const Loop* loop) noexcept nogil
# This finds it by running the test, whatever the counters do, if it is at most `limit`.
cdef extern uint64_t simulated_trip_count(Dag* dag, const Loop* loop, uint32_t limit) noexcept nogil
# Whether a phi of the header starts as a constant, and every iteration gives it that again.
cdef extern bint keeps_first_value(Dag* dag, const Loop* loop, Node* phi) noexcept nogil
# Gives the counters known bits, which 32-bit addressing depends on. Returns how many gained some.
cdef extern int bound_counters(Dag* dag, const Loop* loop, uint64_t trips) noexcept nogil
# A phi that moves in multiples of `stride` keeps the low bits of its first value.
cdef extern void keep_low_bits(Node* phi, const Node* first, uint64_t stride) noexcept nogil
