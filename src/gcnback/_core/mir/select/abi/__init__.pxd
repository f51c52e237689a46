"""Selects what an ABI decides: inputs, calls, results and the addresses of symbols."""
