"""The standard streams, by their descriptors.

Python's own stream objects are None when a stream is closed, and they flush at exit, where a
failure cannot be handled. Here every failure is an OSError at the read or the write.
"""

STDIN, STDOUT, STDERR = 0, 1, 2


def read_input() -> bytes:
    with open(STDIN, "rb", closefd=False) as stream:
        return stream.read()


def write_output(content: bytes) -> None:
    with open(STDOUT, "wb", closefd=False) as stream:
        stream.write(content)


def show(text: str) -> None:
    write_output(text.encode(errors="backslashreplace"))


def say(message: str) -> None:
    """If standard error fails too, the exit status is all that is left to tell."""
    try:
        with open(STDERR, "wb", closefd=False) as stream:
            stream.write(f"{message}\n".encode(errors="backslashreplace"))
    except OSError:
        return
