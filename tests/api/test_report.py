"""The HTML report, in a real browser."""

import shutil

import pytest

import gcnback
from gcnback._page.pressure import pressure
from tests.support.sources import SAXPY

HOSTILE = "</script><img src=x onerror=window.hacked=1>$style&amp;<!--"
LOOP = """
define internal i32 @twice(i32 %x) {
  %sum = add i32 %x, %x
  ret i32 %sum
}
define amdgpu_kernel void @loop(ptr addrspace(1) %p, i32 %n) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %p, i32 %lane
  %kept = load volatile <4 x i32>, ptr addrspace(1) %at
  br label %again
again:
  %x = phi i32 [ %lane, %entry ], [ %sum, %again ]
  %sum = mul i32 %x, %n
  %more = icmp ult i32 %sum, 1000
  br i1 %more, label %again, label %done
done:
  %last = call i32 @twice(i32 %sum)
  store volatile i32 %last, ptr addrspace(1) %at
  store volatile <4 x i32> %kept, ptr addrspace(1) %at
  ret void
}
"""


@pytest.fixture(scope="module")
def api():
    return pytest.importorskip("playwright.sync_api")


@pytest.fixture(scope="module")
def browser(api):
    found = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
    with api.sync_playwright() as playwright:
        path = found or pytest.skip("Chromium is not installed")
        yield playwright.chromium.launch(executable_path=path, timeout=120_000)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page. An error in its script, or a request for anything else, fails the test."""
    page, errors, requests = browser.new_page(viewport={"width": 1500, "height": 900}), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    path = tmp_path / "report.html"

    def open_page(html):
        path.write_text(html, encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert not errors and set(requests) == {path.as_uri()}


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def test_each_pass_that_changes_the_code_has_its_column(show):
    page = show(gcnback.report(SAXPY, "gfx1100").html)
    snapshots = gcnback.inspect(SAXPY, "gfx1100")
    assert texts(page, "nav button") == [snapshot.after for snapshot in snapshots]
    for before, after in zip(snapshots, snapshots[1:], strict=False):
        rows = texts(page, f'[data-pass="{after.after}"] .row:not(.removed)')
        is_shown = after.text != before.text or after.after == "emit"
        assert rows == (after.text.splitlines() if is_shown else [])
    assert any("s_waitcnt" in row for row in texts(page, '[data-pass="waits"] .row.added'))
    assert not any("global_load" in row for row in texts(page, '[data-pass="waits"] .row.added'))
    assert "VGPRs" in page.text_content("#summary")


def test_removed_lines_are_shown_on_request(show):
    page = show(gcnback.report(SAXPY, "gfx1100").html)
    page.locator("nav button", has_text="combine.1").first.click()
    multiply = page.locator(".row.removed", has_text="= mul ").first
    assert not multiply.is_visible()
    page.check("#show-removed")
    assert multiply.is_visible()


def test_a_value_is_followed_from_the_source_to_the_assembly_and_back(show):
    page = show(gcnback.report(SAXPY, "gfx1100").html)
    page.locator("#source .value", has_text="%sum").last.click()  # its use in the store
    for column in ("#source", '[data-pass="read"]', '[data-pass="select"]', "#assembly"):
        assert any("fma" in row for row in texts(page, f"{column} .row.followed")), column
    assert len(texts(page, "#assembly .row.followed")) == 1
    assert "fma" in page.text_content("#dag .node.followed text")

    page.locator("#assembly .row", has_text="global_store").click()
    [line] = texts(page, "#source .row.followed")
    assert line.strip().startswith("store float")


def test_a_column_scrolls_to_the_followed_value(show, api):
    stores = "  store volatile i32 0, ptr addrspace(1) %y\n" * 100
    page = show(gcnback.report(SAXPY.replace("body:\n", f"body:\n{stores}"), "gfx1100").html)
    page.locator("#source .value", has_text="%sum").first.click()
    page.locator("nav button", has_text="assign-registers").click()
    for column in ("#assembly", '[data-pass="assign-registers"]'):
        api.expect(page.locator(f"{column} .row.followed").first).to_be_in_viewport(timeout=30_000)


def test_a_name_is_looked_up_in_its_own_function(show):
    page = show(gcnback.report(LOOP, "gfx942").html)
    page.locator("#source .row", has_text="%more = ").locator(".value", has_text="%sum").click()
    assert texts(page, "#source .row.followed") == ["  %sum = mul i32 %x, %n"]
    assert texts(page, "#function option") == ["loop", "twice"]
    page.select_option("#function", label="twice")
    assert texts(page, "nav button") == ["read", "constant-globals"]


def test_uniform_and_divergent_differ_in_colour(show):
    page = show(gcnback.report(SAXPY, "gfx1100").html)

    def colour(column, words):
        row = page.locator(f"{column} .row:not(.removed)", has_text=words).first
        return row.evaluate("row => getComputedStyle(row).color")

    uniform, divergent = colour("#source", "%group = "), colour("#source", "%lane = ")
    assert len({uniform, divergent, colour("#source", "target triple")}) == 3
    assert colour('[data-pass="divergence"]', "workgroup_x") == uniform
    assert colour('[data-pass="select"]', "v_fma") == divergent


def test_the_graphs_and_the_pressure_are_drawn(show):
    page = show(gcnback.report(LOOP, "gfx1100").html)
    assert texts(page, "#cfg .node text") == ["b0", "b1", "b2"]
    assert page.locator("#cfg .edge").count() == 3
    page.locator("#cfg .node").nth(1).click()
    assert {"phi", "mul", "icmp"} <= {label.split()[-1] for label in texts(page, "#dag text")}
    for button in page.locator("nav button:enabled").all():
        button.dispatch_event("click")
        assert "NaN" not in page.inner_html("footer")
    [mir] = gcnback.inspect(LOOP, "gfx1100", after="assign-registers")
    assert page.locator("#cfg .node").count() == len(mir.blocks)
    assert page.locator("#pressure .strip").count() == len(mir.instructions)


def test_names_from_the_input_stay_text(show, tmp_path):
    path = tmp_path / "é &amp; 'k'.ll"
    source = SAXPY.replace("@saxpy", f'@"{HOSTILE}"').replace("%sum", f'%"{HOSTILE}"')
    path.write_text(f"; {HOSTILE}\n{source}", encoding="utf-8")
    page = show(gcnback.report(path, "gfx1100").html)
    page.locator("#source .value", has_text="onerror").last.click()
    assert texts(page, "#function option") == [HOSTILE] and HOSTILE in page.title()
    assert texts(page, "#source .row")[0] == f"; {HOSTILE}"
    assert page.text_content("#source h2") == str(path)
    assert page.locator("img").count() == 0 and page.evaluate("window.hacked") is None


def test_it_works_inside_a_notebooks_page(show):
    report = gcnback.report(SAXPY.replace("@saxpy", f'@"{HOSTILE}"'), "gfx1100")
    page = show(f"<meta charset=utf-8><h2>Notes</h2>{report._repr_html_() * 2}")
    frame = page.frame_locator("iframe >> nth=1")
    frame.locator("#assembly .row", has_text="global_store").click()
    assert "store float" in frame.locator("#source .row.followed").text_content()
    assert page.locator(".row, img").count() == 0


def test_an_empty_module_has_a_page(show):
    assert texts(show(gcnback.report("; nothing", "gfx942").html), "#source .row") == ["; nothing"]


def test_pressure_holds_a_value_across_a_loop_that_never_names_it(gpu):
    mir = gpu.after("assign-registers", LOOP)
    depths = [block.loop_depth for block in mir.blocks for _ in block.instructions]
    vgprs = [vector for vector, _ in pressure(mir)]
    # The four of %kept, the address and %x.
    assert min(count for count, depth in zip(vgprs, depths, strict=True) if depth) >= 6
    assert max(vgprs) <= gpu.compile(LOOP).kernels[0].vgprs and vgprs[-1] == 0


def test_a_loop_shows_its_units_and_marks_its_instructions(show):
    [loop] = gcnback.compile(LOOP, "gfx1100").loops
    page = show(gcnback.report(LOOP, "gfx1100").html)
    assert f"about {loop.cycles} cycles" in page.text_content(".loop")
    assert texts(page, ".loop output") == [str(work) for work in loop.work.values() if work]
    page.click(".loop")
    rows = texts(page, "#assembly .row.followed")
    assert len(rows) == loop.instructions and "s_cbranch" in rows[-1]
    assert any("v_mul_lo_u32" in row for row in rows)
    assert not show(gcnback.report(SAXPY, "gfx1100").html).is_visible("#loops-caption")
