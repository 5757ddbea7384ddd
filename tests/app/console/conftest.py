"""Chromium, pointed at a real server."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests import shops
from tests.ambiguous import ambiguous_lines

PATIENCE_MS = 180_000  # a first job compiles the kernels
FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


# Not for the session: Playwright holds the thread's event loop, which other tests need.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "these tests need chromium on the PATH"
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def page(browser, service):
    """Fails the test on any script error or breach of the content security policy."""
    faults = []
    with browser.new_context(base_url=service.url, reduced_motion="reduce", ignore_https_errors=True) as context:
        context.set_default_timeout(PATIENCE_MS)
        opened = context.new_page()
        opened.on("pageerror", lambda error: faults.append(error.stack))
        opened.on("console", lambda message: message.text.startswith("Failed to load") or faults.append(message.text))
        yield opened
    assert not faults


@pytest.fixture(scope="session")
def topics(service):
    """A model of planted topics. Version 1 is live; version 2 has senses."""
    service.train("console-topics", "\n".join(ambiguous_lines()), params={"dim": 16, "epochs": 5, "sample": 0})
    service.result("senses", model="console-topics")
    return "console-topics"


@pytest.fixture(scope="session")
def shop(service):
    """A recommender with titles, aisles and prices."""
    orders = service.upload("console-shop.csv", shops.as_csv(shops.orders()))
    catalog = {"dataset": service.upload("console-catalog.csv", shops.catalog())}
    service.result("train", model="console-shop", datasets=[orders], reader=shops.EVENTS, catalog=catalog)
    return "console-shop"
