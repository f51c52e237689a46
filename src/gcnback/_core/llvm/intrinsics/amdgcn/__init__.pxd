"""The lowerings of the intrinsics that are particular to AMD GPUs."""
