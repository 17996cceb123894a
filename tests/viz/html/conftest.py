"""Each test of a page runs in both browsers, at both screen sizes."""

import functools

import pytest
from browser import ENGINES, SCREENS, Browser
from report_page import ReportPage

from harness.command import whygrad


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


@pytest.fixture(scope="session")
def write_report(tmp_path_factory):
    """Writes each report once. An input is a path, or the text of a model."""

    @functools.cache
    def write(inputs, options):
        folder = tmp_path_factory.mktemp("report")
        paths = list(inputs)
        for index, model in enumerate(inputs):
            if isinstance(model, str):
                paths[index] = folder / f"model{index}.py"
                paths[index].write_text(model)
        done = whygrad("check", *paths, *options, "--output", folder / "report.html")
        assert (folder / "report.html").exists(), done.stderr
        return folder / "report.html"

    return write


@pytest.fixture
def page(browser, write_report):
    return ReportPage(browser, write_report)
