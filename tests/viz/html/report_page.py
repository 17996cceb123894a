"""The HTML report, in the terms of a reader."""

import json
import re
from urllib.parse import parse_qsl, urlencode, urlsplit

# Whether the middle of `it` is on the screen, with nothing over it.
IN_SIGHT = """((box) => document
  .elementsFromPoint(box.x + box.width / 2, box.y + Math.min(box.height / 2, 12))
  .slice(0, 4).some((top) => it.contains(top)))(it.getBoundingClientRect())"""
WORDS = """[it, ...it.querySelectorAll(':not(title)')].flatMap((element) =>
  [...element.childNodes].filter((node) => node instanceof Text).map((node) => node.data).join('') || [])"""


def box(name):
    """A box or a group, by its path or its label."""
    return ".canvas :is([data-path={0}], [aria-label={0}])".format(json.dumps(name))


def line(number):
    return f'.input:not([hidden]) .line[data-line$=":{number}"]'


def row(path, table=1):
    return f".at-step > :nth-child({table}) [data-link={json.dumps('path:' + path)}]"


def numbers_in(text):
    return [float(number) for number in re.findall(r"(?<![\w.])-?\d+\.?\d*(?:e[+-]?\d+)?", text)]


class ReportPage:
    """Has all of a Browser's methods too."""

    def __init__(self, browser, write_report):
        self.browser = browser
        self.write_report = write_report
        self.is_phone = browser.screen == "phone"

    def __getattr__(self, name):
        return getattr(self.browser, name)

    def open(self, *inputs, options=(), **state):
        self.browser.open(self.write_report(inputs, options), "#" + urlencode(state))
        self.wait_for_data()

    def reload(self):
        self.browser.reload()
        self.wait_for_data()

    def wait_for_data(self):
        self.wait_until("!document.querySelector('[aria-busy]') || complaints.length > 0")

    @property
    def state(self):
        return dict(parse_qsl(urlsplit(self.address).fragment))

    def text(self, selector):
        """Of all that match, without tooltips, and with a space between elements."""
        return " ".join(word for words in self.each(selector, WORDS) for word in words)

    def rect(self, selector):
        return self.each(selector, "it.getBoundingClientRect().toJSON()")[0]

    def sees(self, selector):
        return any(self.each(selector, IN_SIGHT))

    def is_on_stage(self, selector):
        inner, stage = self.rect(selector), self.rect(".stage")
        starts = all(stage[side] <= inner[side] + 1 for side in ("left", "top"))
        return starts and all(inner[side] <= stage[side] + 1 for side in ("right", "bottom"))

    @property
    def camera(self):
        """The shift and the scale of the drawing."""
        return self.each(".world", "(({a, e, f}) => [e, f, a])(it.getCTM())")[0]

    @property
    def selected(self):
        """The label of the selected box, its line's number and its finding's rule."""
        cards = self.each(".canvas .selected", "it.getAttribute('aria-label')")
        return cards, self.each(".line.selected > b"), self.each(".finding.selected header b")

    @property
    def step(self):
        return self.each(".step", "it.valueAsNumber")[0]

    def show(self, pane):
        """Brings a pane to the front, unless the screen has room for it all the time."""
        if self.is_phone or pane in ("findings", "sources"):
            self.click(f".panes [value={pane}]")

    def pan_to(self, selector, share=0.5):
        """Puts something this far across and down the stage, as a drag would."""
        stage, (x, y), (right, down, scale) = self.rect(".stage"), self.middle(selector), self.camera
        left = (x - stage["left"] - right - stage["width"] * share) / scale
        top = (y - stage["top"] - down - stage["height"] * share) / scale
        self.evaluate(
            "location.replace(arguments[0])", "#" + urlencode(self.state | {"view": f"{left}_{top}_{scale}"})
        )
        self.settle()

    def click_in_graph(self, selector, times=1):
        if not self.sees(selector):
            self.pan_to(selector)
        self.click(selector, times)

    def click_box(self, name):
        self.click_in_graph(box(name) + " > .ring")

    def toggle(self, name):
        self.click_in_graph(box(name) + " .sign")

    def click_line(self, number):
        self.show("code")
        self.click(line(number))

    def enter_step(self, step):
        self.each(".step", "(it.focus(), it.select())")
        self.press(*str(step), "enter")

    def choose(self, menu, key):
        self.each(menu, "it.focus()")
        self.press(key)

    def search(self, text, *keys):
        """All but the last letter go in at once, since each key takes the browser's driver a while."""
        self.each(".search", f"(it.focus(), it.value = {json.dumps(text[:-1])})")
        self.press(text[-1], *keys)
