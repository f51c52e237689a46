"""The HTML report. Python gathers the facts as JSON, and page.js draws them."""

from __future__ import annotations

import html
import json
import os
from dataclasses import asdict, dataclass, field
from importlib.resources import files
from string import Template
from typing import TYPE_CHECKING

from gcnback import __version__
from gcnback._compile import Result
from gcnback._core.python.driver import Request
from gcnback._inspect import take_snapshots
from gcnback._loops import Loop, loops_with_bodies
from gcnback._output import write
from gcnback._page.columns import Facts, columns
from gcnback._summary import summary, unit_name, verdict
from gcnback.views import Snapshot

if TYPE_CHECKING:
    from gcnback._core.python.driver import Libraries, Sources
    from gcnback._passes import PassConfig


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    """A page that shows one compile, pass by pass. A notebook displays it."""

    __module__ = "gcnback"

    html: str = field(repr=False)
    """The whole page. It loads nothing else."""

    def save(self, path: str | os.PathLike[str]) -> None:
        write(os.fspath(path), self.html.encode())

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles and script apart from the notebook's.
        return (
            '<iframe title="gcnback report" sandbox="allow-scripts" '
            f'style="width:100%;height:720px;border:0" srcdoc="{html.escape(self.html)}"></iframe>'
        )


def report(
    source: Sources,
    target: str,
    features: str = "",
    opt_level: int = 2,
    *,
    config: PassConfig | None = None,
    fp_contract: bool = False,
    triple: str | None = None,
    libraries: Libraries = (),
    relocatable: bool = False,
    code_object_version: int | None = None,
) -> Report:
    """Compile as `compile` does, and make a page that shows the code after each pass."""
    settings = target, features, opt_level, config, fp_contract, triple, libraries
    request = Request(source, *settings, relocatable, code_object_version)
    return report_on(request)


def report_on(request: Request) -> Report:
    result = Result(request, request.run())
    summaries = {kernel.name: summary(kernel) for kernel in result.kernels}
    loops: dict[str, list[Facts]] = {}
    for loop, body in loops_with_bodies(result.binary, result.kernels):
        loops.setdefault(loop.function, []).append(_loop_facts(loop, body))
    histories: dict[str, list[Snapshot]] = {name: [] for name in summaries}  # kernels first
    for snapshot in take_snapshots(request, request.enabled, traces_code=True):
        histories.setdefault(snapshot.function, []).append(snapshot)
    text = request.text
    source = "; Bitcode has no lines." if text is None else text.decode("utf-8-sig", "replace")
    facts = {
        "file": request.filename,
        "target": f"{request.target} {request.features}".strip(),
        "source": [row.rstrip("\r") for row in source.split("\n")],
        "functions": [
            {"name": name, "summary": summaries.get(name, ""), "loops": loops.get(name, [])}
            | {"columns": columns(history)}
            for name, history in histories.items()
        ],
    }
    page = Template(_asset("page.html")).substitute(
        version=__version__,
        style=_asset("page.css"),
        script=_asset("drawing.js") + _asset("page.js"),
        # Without a `<`, nothing in the input can end the script element that holds it.
        facts=json.dumps(facts, separators=(",", ":")).replace("<", "\\u003c"),
    )
    return Report(html=page)


def _loop_facts(loop: Loop, body: list[int]) -> Facts:
    units = [
        {"name": unit_name(unit), "cycles": cycles, "bounds": unit == loop.bound}
        for unit, cycles in loop.work.items()
        if cycles
    ]
    return asdict(loop) | {"verdict": verdict(loop), "units": units, "body": body}


def _asset(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")
