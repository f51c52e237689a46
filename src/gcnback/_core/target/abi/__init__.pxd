"""How kernels, shaders and functions are entered, and what they may use."""
