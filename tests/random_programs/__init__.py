"""Random kernels, checked against the host. docs/testing.md describes them."""
