"""Looking at a model, in the browser."""

import json
import subprocess
from itertools import combinations
from math import dist
from statistics import mean

import pytest
from playwright.sync_api import expect

from tests.ambiguous import topic_of
from tests.app.console.steps import DESKTOP, PHONE, addresses_of_views, expect_no_overflow, open_afresh
from tests.vectors import import_vectors

pytestmark = pytest.mark.browser

ODD_KEYS = ["<img/src=x/onerror=alert(1)>", "it's", '"$(echo)"', "c++", "km/h", "#50%&k=1", "שלום", "w" * 90]


def label_boxes(page):
    """{key: [left, top, right, bottom]}, once the map is drawn."""
    page.locator(".map path").first.wait_for(state="attached")
    script = """labels => labels.map(label => {
        const box = label.getBoundingClientRect();
        return [label.textContent, [box.left, box.top, box.right, box.bottom]];
    })"""
    return dict(page.locator(".label:visible").evaluate_all(script))


def run_curl(page, label=""):
    """Paste the view's first command with this label into a shell."""
    command = page.locator(".command").filter(has_text=label).locator("code").first.text_content()
    return json.loads(subprocess.run(["bash", "-c", command], capture_output=True, check=True).stdout)


def test_the_list_and_the_curl_command_give_the_same_neighbours(page, topics):
    page.goto(f"/#/models/{topics}/neighbors?key=t2w0")
    expect(page.locator(".ranking li")).to_have_count(30)
    results = run_curl(page)["results"]
    expect(page.locator(".ranking bdi")).to_have_text([found["key"] for found in results])
    expect(page.locator(".ranking .number")).to_have_text([f"{found['score']:.3f}" for found in results])


@pytest.mark.parametrize("screen", [DESKTOP, PHONE])
def test_the_map_keeps_topics_together_and_labels_apart(page, topics, screen):
    page.set_viewport_size(screen)
    page.goto(f"/#/models/{topics}/neighbors?key=bank")
    boxes = label_boxes(page)
    assert len(boxes) == 31
    for a, b in combinations(boxes.values(), 2):
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]
    assert all(box[0] >= 0 and box[2] <= screen["width"] for box in boxes.values())
    pairs = list(combinations([key for key in boxes if key.startswith("t")], 2))
    within, across = (
        mean(dist(boxes[a][:2], boxes[b][:2]) for a, b in pairs if (a[1] == b[1]) == same) for same in (True, False)
    )
    assert within < 0.7 * across


def test_a_click_moves_through_the_map_and_back_returns(page, topics):
    page.goto(f"/#/models/{topics}/neighbors?key=t2w0")
    page.locator(".map").get_by_role("link", name="t2w5").click()
    expect(page.locator(".label.asked")).to_have_text("t2w5")
    assert page.url.endswith("key=t2w5")
    page.go_back()
    expect(page.locator(".label.asked")).to_have_text("t2w0")


def test_the_keyboard_alone_completes_a_key_and_moves_on(page, topics):
    page.goto(f"/#/models/{topics}")
    box = page.get_by_role("combobox", name="Key")
    box.wait_for()
    page.keyboard.type("/cra")
    expect(page.get_by_role("listbox").locator("bdi")).to_have_text(["crane"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator(".label.asked")).to_have_text("crane")
    expect(box).to_be_focused()
    nearest = page.locator(".ranking bdi").first.text_content()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".label.asked")).to_have_text(nearest)
    expect(page.locator("#results")).to_be_focused()


def test_the_map_is_one_stop_of_the_tab_key_and_arrows_move_within_it(page, topics):
    page.goto(f"/#/models/{topics}/neighbors?key=t2w0")
    boxes = label_boxes(page)
    page.get_by_role("button", name="Search").focus()
    for _ in range(2):
        page.keyboard.press("Tab")
    first = page.locator(".label:focus").text_content()
    goes_right = boxes[first][0] < mean(box[0] for box in boxes.values())
    page.keyboard.press("ArrowRight" if goes_right else "ArrowLeft")
    second = page.locator(".label:focus").text_content()
    assert second != first and (sum(boxes[second][::2]) > sum(boxes[first][::2])) == goes_right
    page.keyboard.press("Enter")
    expect(page.locator(".label.asked")).to_have_text(second)
    expect(page.locator(".label:focus")).to_have_count(1)


def test_on_a_phone_a_trailing_space_is_no_part_of_a_key_and_a_tap_shows_the_new_key(page, topics):
    page.set_viewport_size(PHONE)
    page.goto(f"/#/models/{topics}")
    page.get_by_role("combobox", name="Key").fill("t2w0 ")
    page.keyboard.press("Enter")
    expect(page.locator(".label.asked")).to_have_text("t2w0")
    farthest = page.locator(".ranking bdi").last
    key = farthest.text_content()
    farthest.click()
    expect(page.locator(".label.asked")).to_have_text(key)
    expect(page.locator(".label.asked")).to_be_in_viewport()


def test_an_input_method_keeps_its_keys_until_it_has_composed(page, service):
    import_vectors(service, "console-chinese", ["中文", "中国", "语料"], [[1, 0], [1, 1], [0, 1]])
    page.goto("/#/models/console-chinese")
    box = page.get_by_role("combobox", name="Key")
    box.click()
    chromium = page.context.new_cdp_session(page)

    def compose(text):
        chromium.send("Input.imeSetComposition", {"text": text, "selectionStart": len(text), "selectionEnd": len(text)})

    compose("zhong")
    compose("中")
    expect(page.get_by_role("listbox").locator("bdi")).to_have_text(["中文", "中国"])
    for key in ("ArrowDown", "Enter"):  # they choose among the input method's own candidates
        chromium.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": key, "windowsVirtualKeyCode": 229})
    expect(page.get_by_role("option", selected=True).locator("bdi")).to_have_count(0)
    expect(box).to_have_value("中")
    chromium.send("Input.insertText", {"text": "中国"})
    assert "key=" not in page.url
    page.keyboard.press("Enter")
    expect(page.locator(".label.asked")).to_have_text("中国")


def test_an_analogy_is_two_arrows_that_point_the_same_way(page, service):
    vectors = "man 1 0 0 1\nking 1 0 1 1\nwoman 0 1 0 1\nqueen 0 1 1 1\napple 1 1 -1 0\n"
    service.upload("console-royal.txt", vectors.replace(" 1", " 1.0").replace(" 0", " 0.0"))
    page.goto("/#/datasets/console-royal.txt")  # opens on Import, whatever its name
    page.get_by_role("button", name="Start the import", exact=True).click()
    page.get_by_role("link", name="Explore").click()
    page.get_by_role("link", name="Analogy").click()
    for name, key in {"First key": "man", "Second key": "king", "Third key": "womn"}.items():
        page.get_by_label(name).fill(key)
    page.keyboard.press("Enter")
    page.get_by_role("alert").get_by_role("link", name="woman").click()
    expect(page.locator(".label.asked")).to_have_text("queen")
    expect(page.locator(".map .arrow")).to_have_count(2)
    boxes = label_boxes(page)
    assert boxes["man"][2] < boxes["king"][0] and boxes["woman"][2] < boxes["queen"][0]


def test_senses_stand_side_by_side(page, topics):
    page.goto(f"/#/models/{topics}/senses?key=bank")
    page.get_by_role("link", name="See the senses of version 2").click()
    senses = page.locator(".senses .card")
    expect(senses).to_have_count(2)
    assert [topic_of(sense.locator(".ranking bdi").all_text_contents()[:5]) for sense in senses.all()] == [0, 1]
    assert senses.first.bounding_box()["y"] == senses.last.bounding_box()["y"]


def test_odd_keys_and_names_show_as_typed_and_survive_links_and_the_shell(page, service):
    name = "<b onclick='x'>#1 100%.txt"
    service.upload(name, (" ".join(ODD_KEYS) + "\n") * 200)
    page.goto("/#/datasets")
    page.get_by_role("link", name=name).click()
    page.get_by_label("Tokenizer", exact=True).select_option("whitespace")
    expect(page.locator(".lines li").first.locator(".chip")).to_have_text(ODD_KEYS)
    assert run_curl(page, "Preview")["lines"][0] == ODD_KEYS
    page.get_by_role("button", name="Start training", exact=True).click()
    page.get_by_role("link", name="Explore").click()
    page.get_by_role("combobox", name="Key").fill("<")
    page.get_by_role("option", name=ODD_KEYS[0]).click()
    for key in ODD_KEYS[1:]:
        page.locator(".ranking").get_by_text(key, exact=True).click()
        expect(page.locator(".label.asked")).to_have_text(key)
        assert {found["key"] for found in run_curl(page)["results"]} == set(ODD_KEYS) - {key}
        expect(page.locator("main img, main b")).to_have_count(0)


def test_every_view_opens_from_its_url_shows_curl_and_fits_a_phone(page, service, topics, shop):
    page.set_viewport_size(PHONE)
    for address in addresses_of_views(service, topics, shop):
        open_afresh(page, address)
        expect(page.locator(".command code").first).to_contain_text(f"{service.url}/v1/")
        expect(page.get_by_role("alert")).to_have_count(0)
        expect_no_overflow(page)


def test_the_colours_follow_the_system(page):
    page.goto("/")
    for scheme, is_dark in {"dark": True, "light": False}.items():
        page.emulate_media(color_scheme=scheme)
        red = page.locator("html").evaluate("html => getComputedStyle(html).backgroundColor.match(/\\d+/)[0]")
        assert (int(red) < 128) == is_dark


def test_errors_say_what_to_do_next(page, topics):
    page.goto("/#/models/no-such-model")
    expect(page.get_by_role("alert")).to_contain_text("no-such-model")
    page.route("**/v1/**", lambda route: route.abort())
    page.get_by_role("link", name="See the models").click()
    expect(page.get_by_role("alert")).to_contain_text("embedloom serve")
    page.unroute("**/v1/**")
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("link", name=topics, exact=True)).to_be_visible()
