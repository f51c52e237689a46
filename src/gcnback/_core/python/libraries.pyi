from typing import final

from gcnback._core.python.driver import Source

@final
class Library:
    @property
    def filename(self) -> str | None: ...
    def __init__(self, source: Source) -> None: ...
