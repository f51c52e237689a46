"""Register allocation on SSA form: first spilling, then assignment.

The interference graph of a program in SSA form is chordal, so one walk can colour it with as
many registers as are ever live at once (Hack, Grund and Goos, "Register Allocation for Programs in
SSA-Form", 2006). Spilling thus only has to lower that number, and assignment never spills.
docs/internals/register-allocation.md follows an example through both.
"""
