"""How a processor spends its time."""
