"""Checks LLVM IR and builds DAGs from it, whichever front end has decoded it.

A front end calls `new_builder`, and then describes the outline of a module: its types, functions,
variables and metadata. After `finish_outline`, it decodes each body that `build_bodies` asks for,
and calls one function of body/ for each instruction. `finish_program` comes last.
"""
