"""Decodes LLVM bitcode for the builder. Begin with decode_module.pyx."""
