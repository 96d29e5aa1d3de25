"""The page that `litemill inspect --html` writes, in Chromium."""

import itertools
import random
import shutil

import pytest
from oracle import litemill
from playwright.sync_api import expect, sync_playwright

T = "tensor<4x4xf32>"
PRODUCT = f"contracting_dims = [1] x [0] : ({T}, {T}) -> {T}"
MODEL = f"""func.func @main(%x: {T}) -> {T} {{
  %w = stablehlo.constant dense<0.25> : {T} loc("weights")
  %v = stablehlo.negate %w : {T} loc("folded")
  %a = stablehlo.dot_general %x, %v, {PRODUCT} loc("first/product")
  %b = stablehlo.tanh %a : {T} loc("squash")
  %c = stablehlo.dot_general %b, %w, {PRODUCT} loc("second/product")
  %d = stablehlo.add %c, %x : {T} loc("residual")
  %e = stablehlo.while(%y = %d) : {T}
    cond {{
      %go = stablehlo.constant dense<false> : tensor<i1>
      stablehlo.return %go : tensor<i1>
    }} do {{
      %z = stablehlo.sine %y : {T} loc("inner")
      stablehlo.return %z : {T}
    }}
  return %e : {T}
}}
func.func @other(%x: tensor<2xi64>) -> tensor<2xi64> {{
  %a = stablehlo.negate %x : tensor<2xi64> loc("integers")
  return %a : tensor<2xi64>
}}"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def show(browser, tmp_path):
    """Opens the page of a model. Any message in the console, and any request but the page's own, fails the test."""
    page, file = browser.new_page(viewport={"width": 1300, "height": 800}), tmp_path / "page.html"
    noise, requests = [], []
    for event in "console", "pageerror", "dialog":
        page.on(event, lambda message: noise.append(message))
    page.on("request", lambda request: requests.append(request.url))

    def show(text):
        (tmp_path / "model.mlir").write_text(text)
        done = litemill("inspect", tmp_path / "model.mlir", "--html", file)
        assert done.returncode == 0, done.stderr
        page.goto(file.as_uri())
        return page

    yield show
    page.close()
    assert (noise, requests) == ([], [file.as_uri()])


def box(page, title):
    return page.locator(".node").filter(has=page.locator("> text", has_text=title)).first


def test_a_click_shows_an_op_with_its_constants(show):
    page = show(MODEL)
    titles = page.locator(".node > text:not(.note)")
    expect(titles).to_have_text(["input_0", "dot_general", "tanh", "dot_general", "add", "▸ while", "output_0"])
    box(page, "dot_general").click()
    for text in "first/product", "64  (50.0%)", "folded = [-0.25, -0.25,":
        expect(page.locator("#panel")).to_contain_text(text)
    page.locator("#panel button.row", has_text="tanh").click()
    expect(page.locator("h2")).to_have_text("stablehlo.tanh")
    page.check("#derived")
    expect(box(page, "negate")).to_be_visible()


def test_search_goes_round_and_into_regions(show):
    page = show(MODEL)
    page.keyboard.press("/")
    page.keyboard.type("/PRODUCT")
    for key, position, name in [
        ("", 1, "first"),
        ("Enter", 2, "second"),
        ("Enter", 1, "first"),
        ("Shift+Enter", 2, "second"),
    ]:
        if key:
            page.keyboard.press(key)
        expect(page.locator("#matches")).to_have_text(f"{position} of 2")
        expect(page.locator("#panel > p").first).to_have_text(f"{name}/product")
    page.fill("#search", "inner")
    expect(page.locator(".selected")).to_contain_text("sine")
    expect(page.locator(".selected")).to_be_in_viewport()
    page.fill("#search", "nothing like it")
    expect(page.locator("#matches")).to_have_text("none found")


def test_keys_walk_the_graph(show):
    page = show(MODEL)
    steps = [("Down", "Input"), ("Down", "dot_general"), ("Right", "tanh"), ("Up", "dot_general"), ("Left", "Input")]
    for key, title in steps:
        page.keyboard.press(f"Arrow{key}")
        expect(page.locator("h2")).to_contain_text(title)
    page.keyboard.press("Escape")
    expect(page.locator("h2")).to_have_text("serving_default")


def test_zoom_and_pan(show):
    page = show(MODEL)
    place = box(page, "tanh").locator("> rect").bounding_box
    start = place()
    page.keyboard.press("+")
    assert place()["width"] == pytest.approx(1.4 * start["width"], rel=0.02)
    page.click("#fit")
    assert place() == pytest.approx(start)

    page.mouse.move(100, 200)
    page.mouse.down()
    page.mouse.move(120, 260, steps=3)
    page.mouse.up()
    moved = place()
    assert (moved["x"] - start["x"], moved["y"] - start["y"]) == pytest.approx((20, 60), abs=1)

    page.mouse.move(moved["x"], moved["y"])
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.wait_for_function("() => camera.zoom > 1")
    assert place()["width"] > 1.3 * start["width"]
    assert (place()["x"], place()["y"]) == pytest.approx((moved["x"], moved["y"]), abs=1.5)


def test_colours_follow_the_cost_the_target_and_the_theme(show):
    page = show(MODEL)

    def colour(title):
        return box(page, title).locator("> rect").evaluate("rect => getComputedStyle(rect).fill")

    light = colour("tanh")
    assert colour("dot_general") != light == colour("add")
    page.click("#theme")
    dark = colour("tanh")
    page.select_option("#metric", "bytes")
    assert len({light, dark, colour("tanh")}) == 3

    page.select_option("#signature", "other")
    expect(page.locator(".node.problem")).to_have_count(0)
    page.select_option("#target", "gpu")
    page.click(".node.problem")
    expect(page.locator("#panel")).to_contain_text("gpu does not take tfl.neg: it has no kernel for int64")


def test_names_stay_text(show):
    name = "</script><img src=x onerror=alert(1)><!--<script>/*SCRIPT*/&lt;"
    page = show(f"""func.func @"{name}"(%x: {T}) -> {T} attributes {{mill.inputs = ["{name}"], mill.outputs = ["y"]}} {{
      %a = "a.<img src=x>"(%x) {{"{name}" = "{name}"}} : ({T}) -> {T} loc("{name}\\1B\\E2\\80\\AE")
      return %a : {T}
    }}""")
    expect(page.locator("h2")).to_have_text(name)
    box(page, "<img src=x>").click()
    expect(page.locator("#panel > p").first).to_have_text(name + r"\u{1b}\u{202e}")
    expect(page.locator("#panel .row").last).to_have_text(name * 2)
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


def test_a_large_tangled_graph_has_no_overlap_and_runs_downward(show):
    rng, count = random.Random(0), 1500
    sources = [[max(0, i - rng.choice([0, 0, 1, 2, 3, 5, 8, 40])) for _ in "ab"] for i in range(count)]
    ops = "\n".join(f'%{i + 1} = stablehlo.add %{a}, %{b} : {T} loc("op{i + 1}.")' for i, (a, b) in enumerate(sources))
    page = show(f"func.func @main(%0: {T}) -> {T} {{\n{ops}\nreturn %{count} : {T}\n}}")
    places = page.locator(".node > rect").evaluate_all("all => all.map(rect => rect.getBoundingClientRect().toJSON())")
    assert len(places) == count + 2
    assert all(places[source]["bottom"] < places[i + 1]["top"] for i, pair in enumerate(sources) for source in pair)
    for a, b in itertools.pairwise(sorted(places, key=lambda place: (place["top"], place["left"]))):
        assert a["right"] < b["left"] if a["top"] == b["top"] else a["bottom"] < b["top"]
    page.fill("#search", "op1400.")
    expect(page.locator(".selected")).to_be_in_viewport()
