"""Random kernels, checked against an interpreter. docs/contributing/testing.md describes them."""
