"""The page of `whygrad compare`, in real browsers."""

import pytest

from harness.command import whygrad

OLD = """
tf.random.set_seed(0)
x = tf.random.normal([16, 4])
lower = tf.keras.Sequential([tf.keras.layers.Dense(4, activation="tanh") for _ in range(3)], name="lower")
upper = tf.keras.layers.Dense(1, name="upper")
optimizer = tf.keras.optimizers.SGD(0.05)
for step in range(8):
    with tf.GradientTape() as tape:
        hidden = lower(x)
        loss = tf.reduce_mean(tf.square(upper(hidden) - 1.0))
    weights = lower.trainable_variables + upper.trainable_variables
    optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))
"""
NEW = OLD.replace("lower(x)\n", "lower(x)\n        hidden = tf.stop_gradient(hidden)\n")

# The words in the marked box of each run, if that box is in sight.
MARKED = """(() => {
  const marker = it.querySelector('figure:not([hidden]) .marker')?.getBoundingClientRect();
  const holds = (outer, inner) => inner.left >= outer.left && inner.right <= outer.right
    && inner.top >= outer.top && inner.bottom <= outer.bottom;
  const sheet = it.querySelector('figure:not([hidden]) .sheet');
  if (!marker || !holds(sheet.getBoundingClientRect(), marker)) return '';
  return [...sheet.querySelectorAll('text')].filter((text) => holds(marker, text.getBoundingClientRect()))
    .map((text) => text.textContent).join(' ');
})()"""


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("comparison")
    (folder / "old.py").write_text(OLD)
    (folder / "new.py").write_text(NEW)
    assert whygrad("compare", "old.py", "new.py", "-o", "page.html", cwd=folder).returncode == 1
    return folder / "page.html"


def chosen(browser):
    return browser.each(".change[aria-current=true] > header b")


def test_it_opens_on_both_graphs_where_they_part_and_fits_the_screen(browser, page):
    browser.open(page)
    assert chosen(browser) == ["first op, in structure"]
    old, new = browser.each(".run", MARKED)
    assert "MatMul" in old
    assert "stop_gradient" in new
    assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth")
    left, right = browser.each(".run", "it.getBoundingClientRect().toJSON()")
    assert (left["top"] == right["top"]) == (browser.screen == "laptop")

    charts = browser.each(
        ".losses svg", "it.checkVisibility() && [...it.querySelectorAll('title')].map((t) => t.textContent)"
    )
    (tips,) = filter(None, charts)
    assert [tip.split(":")[0] for tip in tips] == [
        f"{run}, step {n}" for run in ("OLD", "NEW") for n in range(8)
    ]

    background = "getComputedStyle(document.querySelector('.run')).backgroundColor"
    before = browser.evaluate(background)
    browser.click(".theme")
    assert browser.evaluate(background) != before
    browser.click(".theme")


def test_a_change_is_shown_in_both_and_kept_in_the_address(browser, page):
    browser.open(page)
    browser.click("#change-4 .show")
    assert chosen(browser) == ["finite → None"]
    old, new = marked = browser.each(".run", MARKED)
    assert "kernel" in old
    assert "kernel" in new
    assert old != new
    browser.reload()
    assert browser.each(".run", MARKED) == marked

    browser.evaluate("document.querySelector('#change-1 .show').focus()")
    browser.press("enter")
    assert chosen(browser) == ["error[stop-gradient]"]
    assert "stop_gradient" in browser.each(".run", MARKED)[1]
    browser.back()
    assert chosen(browser) == ["finite → None"]
    browser.open(page, "#show=nothing")
    assert chosen(browser) == ["first op, in structure"]
