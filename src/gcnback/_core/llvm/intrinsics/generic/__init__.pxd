"""The lowerings of the intrinsics that every target of LLVM has."""
