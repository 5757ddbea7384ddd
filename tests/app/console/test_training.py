"""From a file to a promoted model, in the browser."""

import pytest
from playwright.sync_api import expect

from tests.app.console.steps import (
    CORPUS,
    PAIRS,
    choose_files,
    confirm,
    expect_marked,
    expect_status,
    field,
    finished_job,
    follow,
    open_afresh,
    press,
    unfold,
)

pytestmark = pytest.mark.browser


def test_a_raw_file_becomes_an_explored_evaluated_and_promoted_model(page, service):
    model = "journey"
    page.goto("/#/datasets")
    choose_files(page, {f"{model}.txt": "Hello, World!\n" + CORPUS})
    expect(page.locator(".lines li").first.locator(".chip")).to_have_text(["hello", "world"])
    field(page, "Epochs").fill("4")
    field(page, "Dimensions").fill("16")
    press(page, "Start training")
    request = finished_job(page, service)["request"]
    assert request["promote"] == {}
    assert request["sha256"] == {f"{model}.txt": service.client.get(f"/v1/datasets/{model}.txt").json()["sha256"]}
    expect(page.get_by_role("img", name="Loss by epoch").locator("circle")).to_have_count(4)

    follow(page, "See the versions")
    follow(page, "Train a new version")
    expect(field(page, "Dimensions")).to_have_value("16")
    field(page, "When it is done").select_option("false")
    press(page, "Start training")
    job = finished_job(page, service)
    assert job["request"]["params"] == {"algorithm": "skipgram", "dim": 16, "epochs": 4}
    assert job["result"]["alignment"]["aligned"]
    follow(page, "Explore")
    page.get_by_role("combobox", name="Key").fill("t3w0")
    press(page, "Search")
    expect(page.locator(".ranking bdi").first).to_contain_text("t3w")

    follow(page, "Scores")
    press(page, "Type one")
    field(page, "Lines").fill(PAIRS)
    field(page, "Save as").fill(f"{model}-pairs.txt")
    press(page, "Save")
    expect(field(page, "Test set")).to_have_value(f"{model}-pairs.txt")
    press(page, "Evaluate")
    (score,) = finished_job(page, service)["result"]["scores"]
    assert score["score"] > 0.8
    expect(page.locator(".bars .own")).to_contain_text(f"{score['score']:.3f}")

    follow(page, "See the versions")
    expect(page.get_by_role("row").filter(has_text="Version 2")).to_contain_text(f"{score['score']:.3f}")
    follow(page, "Compare")
    expect(page.locator(".figures div").filter(has_text="Keys kept")).to_contain_text("100%")
    confirm(page, "Promote")
    expect_status(page, "live")
    assert service.client.get(f"/v1/models/{model}").json()["version"] == 2

    follow(page, "Versions")
    confirm(page, "Roll back to version 1")
    expect_status(page, "not live")
    assert service.client.get(f"/v1/models/{model}").json()["version"] == 1
    expect(page.get_by_role("button", name="Roll back")).to_have_count(0)


def test_several_datasets_are_continued_on_and_the_gate_holds_back_a_short_one(page, service):
    first, second = (service.upload(f"console-part{part}.txt", CORPUS + f" part{part}") for part in (1, 2))
    page.goto(f"/#/datasets/{first}/train")
    press(page, "Add a dataset")
    field(page, "Dataset 2").select_option(second)
    field(page, "Dimensions").fill("16")
    field(page, "Epochs").fill("2")
    press(page, "Start training")
    assert list(finished_job(page, service)["request"]["sha256"]) == [first, second]

    follow(page, "See the versions")
    follow(page, "Continue on new data")
    field(page, "Dataset").select_option(second)
    press(page, "Start training")
    assert finished_job(page, service)["result"]["live"]
    assert service.client.get("/v1/models/console-part1").json()["parent"] == "console-part1@1"

    service.client.delete(f"/v1/datasets/{second}")
    page.goto("/#/models/console-part1@1/versions")
    follow(page, "Train a new version")
    press(page, "Start training")
    expect_marked(page, "Dataset 2")
    page.get_by_role("button", name="Remove").last.click()
    press(page, "Start training")
    assert finished_job(page, service)["result"]["gate"]["failed"] == ["min_data"]
    expect(page.get_by_role("heading", name="failed its gate")).to_be_visible()
    follow(page, "Explore")
    press(page, "Promote")
    expect(page.get_by_role("dialog")).to_contain_text("This version failed its gate")


def test_a_sweep_is_a_table_and_a_chart(page, service):
    service.upload("console-pairs.txt", PAIRS)
    page.goto(f"/#/datasets/{service.upload('console-sweep.txt', CORPUS)}/sweep")
    field(page, "Dimensions").fill("4, 16")
    field(page, "Epochs").fill("2")
    field(page, "Test set").select_option("console-pairs.txt")
    press(page, "Start the sweep")
    result = finished_job(page, service)["result"]
    expect(page.locator(".trial.best")).to_have_count(1)
    expect(page.locator(".trial")).to_have_count(4)
    objectives = sorted((trial["objective"] for trial in result["trials"]), reverse=True)
    shown = page.get_by_role("row").filter(has_text="Trial ").locator("strong")
    expect(shown).to_have_text([f"{objective:.3f}" for objective in objectives])
    follow(page, "See the versions")
    follow(page, "Train a new version")
    expect(field(page, "Window")).to_have_value(str(result["best"]["settings"]["window"]))


@pytest.mark.parametrize(
    ("kind", "typed", "action"),
    [("train", "24", "Start training"), ("sweep", "8, 24", "Start the sweep")],
)
def test_settings_outlast_a_reload_a_cancelled_job_and_the_back_button(page, service, kind, typed, action):
    service.upload("console-pairs.txt", PAIRS)
    page.goto(f"/#/datasets/{service.upload('console-kept.txt', CORPUS)}/{kind}")
    field(page, "Dimensions").fill(typed)
    field(page, "Epochs").fill("10000")
    field(page, "Join phrases").check()
    if kind == "sweep":
        field(page, "Test set").select_option("console-pairs.txt")
    page.reload()
    press(page, action)
    press(page, "Stop the job")
    expect(page.get_by_role("dialog").get_by_role("button")).to_have_text(["Let it run", "Stop the job"])
    press(page.get_by_role("dialog"), "Stop the job")
    first = finished_job(page, service, "cancelled")
    page.go_back()
    expect(field(page, "Dimensions")).to_have_value(typed)
    page.go_forward()
    follow(page, "Back to the form")
    expect(field(page, "Join phrases")).to_be_checked()
    press(page, action)
    confirm(page, "Stop the job")
    assert finished_job(page, service, "cancelled")["request"] == first["request"]


def test_a_failed_import_marks_the_field_that_mends_it_and_odd_rows_are_told(page, service):
    rows = [f"key{row} {row}.5 1.5" for row in range(5)] + ["key0 1.0 1.0"] * 299 + ["broken nan 1.0"]
    page.goto("/#/datasets/" + service.upload("console-odd.vec", "\n".join(rows)))
    field(page, "Model name").fill("console-mended")
    press(page, "Start the import")
    follow(page, "Back to the form")
    expect(field(page, "Model name")).to_have_value("console-mended")
    expect_marked(page, "Skip bad rows")
    field(page, "Skip bad rows").check()
    press(page, "Start the import")
    expect(page.get_by_role("note")).to_contain_text("299 of 305 rows repeated an earlier key")
    expect(page.get_by_role("note")).to_contain_text("broken")
    follow(page, "Jobs")
    expect(page.get_by_role("row").filter(has_text="console-mended").first).to_contain_text("2 notices")


@pytest.mark.parametrize(
    ("kind", "body", "label"),
    [
        ("train", {"datasets": ["console-two.csv"]}, "Text column"),
        ("train", {"catalog": {"dataset": "console-two.csv", "key": "sku"}}, "Key column"),
        ("import", {"dataset": "console-two.csv", "format": "word2vec-binary"}, "Format"),
    ],
)
def test_the_form_of_a_job_that_failed_marks_the_field_at_fault(page, service, kind, body, label):
    service.upload("console-two.csv", "id,text\n1,old oak\n2,young birch\n")
    page.goto(f"/#/jobs/{service.submit(kind, model='console-faulty', **body)}")
    follow(page, "Back to the form")
    expect_marked(page, label)


def test_a_bad_value_is_marked_even_in_a_closed_section(page, service):
    page.goto(f"/#/datasets/{service.upload('console-refused.txt', CORPUS)}/train")
    unfold(page, "More settings")
    field(page, "Negatives").fill("0")  # the browser refuses this
    unfold(page, "More settings")
    press(page, "Start training")
    expect_marked(page, "Negatives")
    field(page, "Negatives").fill("5")
    field(page, "Algorithm").select_option("glove")  # and the server this
    unfold(page, "More settings")
    press(page, "Start training")
    expect(page.get_by_role("alert")).to_contain_text("does not apply to glove")
    expect_marked(page, "Negatives")
    expect(field(page, "Negatives")).to_have_value("5")


def test_the_form_and_the_sweep_share_what_was_typed_and_a_limit_marks_its_field(page, service):
    page.goto(f"/#/datasets/{service.upload('console-limit.txt', CORPUS)}/train")
    field(page, "Dimensions").fill("60000")
    press(page, "Start training")
    expect_marked(page, "Dimensions")
    follow(page, "Sweep settings")
    expect(page.get_by_role("textbox", name="Dimensions")).to_have_value("60000")


def test_every_field_of_the_api_is_in_its_form(page, service, topics):
    schemas = service.client.get("/openapi.json").json()["components"]["schemas"]
    parts = {"": "TrainRequest", "params.": "Word2VecParams", "reader.": "Reader", "promote.": "Gate"}
    forms = {
        f"datasets/{topics}.txt/train": parts,
        f"datasets/{topics}.txt/sweep": {"": "SweepRequest", "grid.": "Word2VecParams", "train.reader.": "Reader"},
        f"datasets/{topics}.txt/import": {"": "ImportRequest"},
    }
    of_other_data = {"sha256", "catalog", "reader.pairs", "train.reader.pairs"}
    for address, named in forms.items():
        open_afresh(page, address)
        page.locator("#submit").wait_for()
        shown = page.locator("[data-path]").evaluate_all("fields => fields.map(field => field.dataset.path + '.')")
        wanted = {part + name for part, schema in named.items() for name in schemas[schema]["properties"]}
        assert not {path for path in wanted - of_other_data if not any(one.startswith(f"{path}.") for one in shown)}


def test_a_table_in_another_encoding_gets_its_columns_once_that_is_corrected(page, service):
    table = "номер,текст\n1,старый дуб\n2,молодая берёза\n".encode("cp1251")
    page.goto("/#/datasets/" + service.upload("中文语料.csv", table))
    expect(field(page, "Model name")).to_have_value("model")
    expect_marked(page, "Encoding")
    field(page, "Encoding").fill("latin-1")
    field(page, "Text column").select_option("òåêñò")
    field(page, "Encoding").fill("cp1251")
    page.keyboard.press("Enter")  # which starts no job
    field(page, "Text column").select_option("текст")
    expect(page.locator(".lines li").first.locator(".chip")).to_have_text(["старый", "дуб"])
    expect(page.locator(".marked")).to_have_count(0)


def test_a_file_that_is_not_prose_is_read_as_a_log(page, service):
    page.goto("/#/datasets/" + service.upload("console-ratings.dat", "1::106::4\n1::107::5\n2::101::4\n2::102::1\n"))
    expect(page.get_by_text("seems to be a table")).to_be_visible()
    press(page, "Read it so")
    page.get_by_role("radio", name="Events").check()
    expect(field(page, "Join phrases")).to_have_count(0)
    expect(page.locator("select[id$='events.item']")).to_be_visible()
    field(page, "Item column").select_option("1")
    field(page, "Session column").select_option("1")
    press(page, "Start training")
    expect_marked(page, "Session column")
    field(page, "Item column").select_option("2")
    unfold(page, "Which events count")
    press(page, "Add a condition")
    field(page, "Condition on").select_option("3")
    field(page, "Comparison").select_option("gte")
    field(page, "Value").fill("4")
    expect(page.locator(".lines .chip")).to_have_text(["106", "107", "101"])
    expect(page.get_by_text("“::” between cells, no header")).to_be_visible()
    expect(page.locator(".marked")).to_have_count(0)


def test_typed_lines_outlast_a_cancelled_save_a_failed_save_and_a_failed_job(page, service, topics):
    page.goto(f"/#/models/{topics}/evaluate")
    press(page, "Type one")
    field(page, "Lines").fill(PAIRS + "\nt0w0 t0w1 high")
    page.keyboard.press("Escape")
    press(page, "Type one")
    page.route("**/v1/datasets/*", lambda route: route.abort(), times=1)
    press(page, "Save")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_be_visible()
    press(page, "Save")
    expect(field(page, "Test set")).to_have_value("my-similarity.txt")
    press(page, "Evaluate")
    follow(page, "Back to the form")
    press(page, "Edit the lines")
    expect(field(page, "Lines")).to_have_value(PAIRS + "\nt0w0 t0w1 high")
    field(page, "Lines").fill(PAIRS)
    press(page, "Save")
    press(page, "Evaluate")
    assert finished_job(page, service)["result"]["scores"][0]["questions"] == 14


def test_two_dropped_files_both_arrive_and_replace_others_only_when_confirmed(page, service):
    service.upload("console-taken.txt", "old words")
    page.goto("/#/datasets")
    script = "names => names.reduce((all, name) => (all.items.add(new File([name], name)), all), new DataTransfer())"
    files = page.evaluate_handle(script, ["console-one.txt", "console-taken.txt", "console-two.txt"])
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": files})
    press(page.get_by_role("dialog"), "Cancel")
    for name in ("console-one.txt", "console-two.txt"):
        expect(page.get_by_role("link", name=name)).to_be_visible()
    assert service.client.get("/v1/datasets/console-taken.txt").json()["size"] == len("old words")
    choose_files(page, {"console-taken.txt": "some new words\n"})
    press(page.get_by_role("dialog"), "Replace")
    expect(page.locator(".lines .chip")).to_have_text(["some", "new", "words"])


def test_an_upload_that_fails_after_its_page_was_left_says_so_and_can_be_repeated(page, service):
    page.goto("/#/datasets")
    held = []
    page.route("**/console-late.txt", lambda route: held.append(route), times=1)
    with page.expect_request("**/console-late.txt"):
        choose_files(page, {"console-late.txt": "some words"})
    follow(page, "Jobs")
    expect(page.get_by_role("heading", level=1)).to_have_text("Jobs")
    held[0].abort()
    expect(page.locator("#tray")).to_contain_text("console-late.txt was not uploaded")
    press(page, "Try again")
    follow(page.locator("#tray"), "console-late.txt")
    expect(page.locator(".lines .chip")).to_have_text(["some", "words"])
