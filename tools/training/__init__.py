"""Typical input, from which the C++ compiler learns which paths of the core are the common ones.

None of it is ever run. It only has to be valid, and to have the mix that front ends write.
"""
