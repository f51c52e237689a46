"""Random kernels, checked against the host. docs/contributing/testing.md describes them."""
