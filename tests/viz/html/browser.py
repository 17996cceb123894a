"""Headless Chromium and Firefox behind one small interface."""

import os
import shutil
import sys
import time
from urllib.parse import urldefrag

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput

SCREENS = {"laptop": (1280, 720), "phone": (390, 720)}
PATIENCE = 60  # seconds


def start_chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = os.environ.get("WHYGRAD_CHROMIUM") or shutil.which("chromium") or ""
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    quiet = ["--disable-quic", "--disable-component-update"]
    for flag in ["--headless", "--disable-gpu", "--disable-dev-shm-usage", *quiet, *as_root]:
        options.add_argument(flag)
    options.enable_bidi = True
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


def start_firefox():
    options = webdriver.FirefoxOptions()
    options.add_argument("--headless")
    # Tests change the address faster than a person does.
    options.set_preference("dom.navigation.navigationRateLimit.count", 0)
    options.enable_bidi = True
    driver = shutil.which("geckodriver", path=os.path.dirname(sys.executable))
    return webdriver.Firefox(options, webdriver.FirefoxService(driver))


ENGINES = {"chromium": start_chromium, "firefox": start_firefox}

# Runs before the page's own scripts, so that no fault in their first run is missed.
LISTENER = """() => {
  window.complaints = [];
  addEventListener('error', (event) => complaints.push(event.error?.stack ?? `${event.message}`), true);
  addEventListener('unhandledrejection', (event) => complaints.push(`${event.reason}`));
  addEventListener('securitypolicyviolation', (event) => complaints.push(`refused ${event.blockedURI}`));
  for (const level of ['log', 'warn', 'error'])
    console[level] = (...words) => complaints.push(words.join(' '));
}"""


class Browser:
    """One tab. Every action returns once the page has drawn its result."""

    def __init__(self, engine):
        self.driver = ENGINES[engine]()
        self.driver.script.add_preload_script(LISTENER)
        self.screen = None

    def close(self):
        self.driver.quit()

    def resize(self, width, height):
        viewport = {"width": width, "height": height}
        self.driver.browsing_context.set_viewport(self.driver.current_window_handle, viewport)
        self.settle()

    def settle(self):
        self.driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def open(self, path, fragment=""):
        """Loads the page afresh, even if only the fragment differs from the present address."""
        if urldefrag(self.address).url == path.as_uri():
            self.driver.get("about:blank")
        self.visit(path.as_uri() + fragment)

    def visit(self, address):
        self.driver.get(address)
        self.settle()

    @property
    def address(self):
        return self.driver.current_url

    def back(self):
        self.driver.back()
        self.settle()

    def forward(self):
        self.driver.forward()
        self.settle()

    def reload(self):
        self.driver.refresh()
        self.settle()

    def screenshot(self, path):
        assert self.driver.save_screenshot(str(path))

    @property
    def complaints(self):
        """What the open page has logged, thrown or been refused."""
        return self.evaluate("complaints")

    @property
    def requests(self):
        """What the open page has fetched."""
        return self.evaluate("performance.getEntriesByType('resource').map((entry) => entry.name)")

    def evaluate(self, expression, *arguments):
        return self.driver.execute_script(f"return ({expression})", *arguments)

    def wait_until(self, expression):
        deadline = time.monotonic() + PATIENCE
        while not self.evaluate(expression):
            assert time.monotonic() < deadline, expression
            self.settle()

    def each(self, selector, expression="it.textContent"):
        """`expression` for every element `it` that matches."""
        return self.evaluate(
            f"[...document.querySelectorAll(arguments[0])].map((it) => {expression})", selector
        )

    def middle(self, selector):
        """A point on the first match, scrolled into view unless it lies in the graph, which pans instead."""
        box = self.evaluate(
            """((it) => {
              if (it && !it.closest('.canvas')) it.scrollIntoView({block: 'nearest', inline: 'nearest'});
              return it?.getBoundingClientRect().toJSON();
            })(document.querySelector(arguments[0]))""",
            selector,
        )
        assert box, f"nothing matches {selector}"
        return box["x"] + min(box["width"] / 2, 200), box["y"] + box["height"] / 2

    def _perform(self, gesture):
        """A phone has a finger, and a laptop a mouse."""
        kind = "touch" if self.screen == "phone" else "mouse"
        actions = ActionBuilder(self.driver, mouse=PointerInput(kind, kind), duration=0)
        gesture(actions.pointer_action)
        actions.perform()
        self.settle()

    def click_at(self, x, y, times=1):
        def gesture(pointer):
            pointer.move_to_location(round(x), round(y))
            for _ in range(times):
                pointer.pointer_down().pointer_up()

        self._perform(gesture)

    def click(self, selector, times=1):
        self.click_at(*self.middle(selector), times)

    def drag(self, x, y, right, down):
        def gesture(pointer):
            pointer.move_to_location(round(x), round(y)).pointer_down()
            pointer.move_to_location(round(x + right / 2), round(y + down / 2))
            pointer.move_to_location(round(x) + right, round(y) + down).pointer_up()

        self._perform(gesture)

    def press(self, *keys, shift=False):
        """Keys are named as in Selenium's `Keys`, in any case: `enter`, `tab`, `arrow_left`."""
        chain = ActionChains(self.driver, duration=0)
        if shift:
            chain.key_down(Keys.SHIFT)
        chain.send_keys(*(key if len(key) == 1 else getattr(Keys, key.upper()) for key in keys))
        if shift:
            chain.key_up(Keys.SHIFT)
        chain.perform()
        self.settle()

    def type(self, text):
        self.press(*text)
