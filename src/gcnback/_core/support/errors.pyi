class Refusal(Exception):
    position: int
    is_unsupported: bool
    def __init__(self, message: bytes, position: int, is_unsupported: bool) -> None: ...
