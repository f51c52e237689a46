"""Required passes that change the CFG, before it is final."""
