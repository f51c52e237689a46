class Refusal(Exception):
    """The input is wrong or out of reach. The wrappers turn it into a public error."""

    def __init__(self, message: bytes, position: int, is_unsupported: bool) -> None:
        super().__init__(message.decode(errors="replace"))
        self.position = position
        self.is_unsupported = is_unsupported


cdef int invalid(uint32_t position, const char* message) except -1 nogil:
    with gil:
        raise Refusal(message, position, False)


cdef int unsupported(uint32_t position, const char* message) except -1 nogil:
    with gil:
        raise Refusal(message, position, True)


cdef int broken(const char* message) except -1 nogil:
    with gil:
        raise AssertionError(message.decode("utf-8", "replace"))
