"""The C interface, include/gcnback.h. Python calls the compiler through it too."""
