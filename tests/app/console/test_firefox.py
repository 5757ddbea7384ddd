"""The main jobs, and whatever leans on the browser, in Firefox."""

import pytest

from tests import shops, support_desk
from tests.app.console.firefox import DOWN, ENTER, RIGHT, opened_tab
from tests.app.console.steps import DESKTOP, PHONE, addresses_of_views
from tests.services import eventually

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def firefox():
    with opened_tab() as opened:
        yield opened


@pytest.fixture
def tab(firefox):
    firefox.resize(DESKTOP)
    firefox.faults.clear()
    yield firefox
    assert not firefox.faults


def test_a_file_is_trained_on_explored_and_reviewed(tab, service, tmp_path):
    (path := tmp_path / "firefox-desk.txt").write_text(support_desk.corpus())
    tab.goto(f"{service.url}/#/datasets")
    tab.choose_file(".drop", path)
    tab.find(".lines .chip", "pasword")
    tab.click("summary", "More settings")
    tab.fill("[id='field-params.negative']", "0")
    tab.click("summary", "More settings")
    tab.click("button", "Start training")
    tab.fill("[id='field-params.negative'][aria-invalid]", "5")
    tab.fill("[id='field-params.epochs']", "10000" + ENTER)
    tab.find(".plot .curve")
    curve = "document.querySelector('.curve')?.getAttribute('points') ?? null"
    before = tab.value(curve)
    eventually(lambda: tab.value(curve) not in (before, None))  # the progress streams
    tab.click("main button", "Stop the job")
    tab.click("dialog button", "Stop the job")
    tab.click("a", "Back to the form")
    tab.fill("[id='field-params.epochs']", "5" + ENTER)

    tab.click("a", "Explore")
    tab.find("[role=combobox]")
    tab.type("/sof")
    tab.find("[role=option]", "sofa")
    tab.type(DOWN + ENTER)
    tab.find(".label.asked", "sofa")
    tab.click(".map .label", "couch")
    tab.find(".label.asked", "couch")

    tab.click(".tabs a", "Synonyms")
    tab.find(".evidence mark")
    first = tab.value("[...document.querySelectorAll('.pair h2 bdi')].map(term => term.textContent)")
    tab.type(RIGHT + "n")
    tab.download_to(tmp_path)
    tab.click("button", "Download")
    file = tmp_path / "firefox-desk-1.synonyms.txt"
    eventually(lambda: file.exists() and first[1] in file.read_text())
    assert service.client.get("/v1/models/firefox-desk/synonyms").json()["counts"]["rejected"] == 1


def test_a_basket_is_built_by_titles(tab, service, shop):
    tab.goto(f"{service.url}/#/models/{shop}")
    tab.fill("[role=combobox]", "TEA no 11")
    tab.click("[role=option]", "Fine tea no 11")
    tab.find(".chosen", "Fine tea no 11")
    assert shops.aisle(tab.value("document.querySelector('.ranking .key').dataset.key")) == "tea"


def test_every_view_fits_a_phone(tab, service, topics, shop):
    tab.resize(PHONE)
    for address in addresses_of_views(service, topics, shop):
        tab.goto(f"{service.url}/#/{address}")
        tab.find(".command code")
        assert tab.value("document.querySelectorAll('[role=alert]').length") == 0, address
        assert tab.value("document.documentElement.scrollWidth") <= PHONE["width"], address
