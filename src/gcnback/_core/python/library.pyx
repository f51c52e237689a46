"""Every module of the core is linked into this one's file, which loads faster than hundreds."""
