"""Each test of a page runs in both browsers, at both screen sizes."""

import pytest
from browser import ENGINES, SCREENS, Browser


@pytest.fixture(scope="session", params=ENGINES)
def running_browser(request):
    running = Browser(request.param)
    yield running
    running.close()


@pytest.fixture(params=SCREENS)
def browser(running_browser, request):
    """Afterwards, checks that the page logged and fetched nothing."""
    running_browser.screen = request.param
    running_browser.resize(*SCREENS[request.param])
    yield running_browser
    assert running_browser.complaints == []
    assert running_browser.requests == []
