"""What a user does in the console, and data to do it with."""

from playwright.sync_api import expect

from tests.corpora import planted_topics

PHONE, DESKTOP = {"width": 360, "height": 740}, {"width": 1280, "height": 800}
CORPUS = "\n".join(planted_topics())
PAIRS = "\n".join(f"t{topic}w0 t{topic}w1 9\nt{topic}w0 t{topic + 1}w1 1" for topic in range(7))
ADMIN_KEY = "a-long-key-that-only-tests-use-0123456789"


def choose_files(page, files):
    """files: {name: text}"""
    chosen = [{"name": name, "mimeType": "text/plain", "buffer": text.encode()} for name, text in files.items()]
    page.locator(".drop input").set_input_files(chosen)


def open_afresh(page, address):
    """So that nothing of the view before can be taken for this one."""
    page.goto("about:blank")
    page.goto(f"/#/{address}")


def press(within, name):
    within.get_by_role("button", name=name, exact=True).first.click()


def follow(within, name):
    within.get_by_role("link", name=name, exact=True).first.click()


def confirm(page, name):
    press(page, name)
    press(page.get_by_role("dialog"), name)


def unfold(page, title):
    page.locator("summary").get_by_text(title, exact=True).first.click()


def field(page, label):
    return page.get_by_label(label, exact=True)


def enter_key(page, key):
    field(page, "API key").fill(key)
    page.keyboard.press("Enter")


def expect_status(page, status):
    expect(page.locator(".heading .badge")).to_have_text(status)


def expect_marked(page, label):
    expect(field(page, label)).to_be_visible()
    expect(field(page, label)).to_have_attribute("aria-invalid", "true")


def expect_no_overflow(page):
    assert page.locator("html").evaluate("html => html.scrollWidth") <= page.viewport_size["width"], page.url


def finished_job(page, service, status="succeeded"):
    """The job whose page is opening, once it has ended."""
    page.wait_for_url("**/#/jobs/*")
    job = service.wait(page.url.rpartition("/")[2])
    assert job["status"] == status, job["error"]
    expect_status(page, status)
    return job


def addresses_of_views(service, topics, shop):
    """One for each kind of view."""
    job = service.client.get(f"/v1/models/{shop}").json()["job_id"]
    of_words = ["neighbors?key=bank", "analogy?a=t0w0&b=t0w1&c=t1w0", "senses?key=crane", "synonyms", "diff"]
    of_items = ["recommend?basket=tea-1", "search?text=tea", "evaluate", "details", "versions"]
    return [
        *("models", "datasets", "jobs", f"jobs/{job}", f"new/sweep?like={shop}", f"datasets/{topics}.txt/import"),
        *(f"models/{topics}@2/{tab}" for tab in of_words),
        *(f"models/{shop}/{tab}" for tab in of_items),
    ]
