"""Decides where the arguments and results of kernels, shaders and functions are."""
