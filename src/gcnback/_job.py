"""The part of a Result that only pickles of format version 1 have, under the name that they use."""

from typing import Any

from gcnback._core.python.driver import Request
from gcnback._passes import PassConfig, passes


class Job:
    """Version 1 stored the request in place of the listing."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        options = dict(state["options"] or {})
        contracts = bool(options.pop("fp_contract", False))
        skipped = {entry.name for entry in passes() if entry.optional} & set(state["skipped"])
        config = PassConfig(disable=skipped, options=options)
        target, features = state["target"].decode(), state["features"].decode()
        triple = state["triple"] and state["triple"].decode()
        self.request = Request(state["text"], target, features, 2, config, contracts, triple)
