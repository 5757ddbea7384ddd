import hashlib
import shlex
from pathlib import Path

import pytest

from tests.calls import CORPUS

QUICK = ("--dim", "16", "--epochs", "3", "--set", "params.sample=0")
PAIRS = "t0w0\tt0w1\t9\nt1w0\tt1w1\t9\nt2w0\tt2w1\t9\nt0w0\tt1w1\t1\nt1w0\tt2w1\t1\nt2w0\tt3w1\t1\n"


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
    return name


def suggested(output, label):
    (line,) = (line for line in output.splitlines() if line.startswith(label))
    return shlex.split(line)[2:]


def test_a_file_becomes_a_scored_and_promoted_model(embedloom):
    corpus, task = write("cli #1?.txt", CORPUS), f"similarity={write('cli,pairs.tsv', PAIRS)}"
    first = embedloom("train", corpus, "--model", "cli-topics", *QUICK, "--evaluate", task)
    (score,) = embedloom("models", "cli-topics@1", "--json").json["scores"]
    assert score["score"] > 0.8
    assert f"{score['score']:.4g}" in first.out
    query = suggested(first.out, "Try:")
    assert embedloom(*query).out.split()[1][:2] == query[-1][:2]

    second = embedloom("train", corpus, "--model", "cli-topics", *QUICK)
    assert "on the server already" in second.err
    assert "It was cli-topics@1" in embedloom(*suggested(second.out, "Promote:")).out
    job = embedloom("evaluate", "cli-topics", f"{task},ignore_case=false", "--json").json
    assert (job["result"]["version"], job["result"]["scores"][0]["task"]["ignore_case"]) == (2, False)

    gated = ("train", f"dataset:{corpus}", "--model", "cli-topics", *QUICK, "--evaluate", task, "--gate")
    assert "asks for at least 0.99" in embedloom(*gated, "min_scores.cli,pairs.tsv=0.99", exits=3).err
    assert embedloom(*gated, "min_scores.similarity=0.5", "--json").json["result"]["live"]


def test_only_what_was_given_is_sent_and_files_of_one_name_stay_apart(embedloom, service):
    files = write("a/cli-part.txt", "oak elm\n"), write("b/cli-part.txt", "ash yew\n")
    words = ("--model", "cli-parts", "--phrases", "--set", "reader.phrases.passes=2", "--no-wait", "--json")
    job = embedloom("train", *files, *words).json
    service.client.post(f"/v1/jobs/{job['id']}/cancel")
    datasets = ["cli-part.txt", "2-cli-part.txt"]
    assert job["request"].pop("sha256") == {
        name: hashlib.sha256(Path(file).read_bytes()).hexdigest() for name, file in zip(datasets, files, strict=True)
    }
    assert job["request"] == {"model": "cli-parts", "datasets": datasets, "reader": {"phrases": {"passes": 2}}}


@pytest.mark.parametrize(
    ("words", "promote"),
    [
        (["--gate", "cli-gated.txt"], {}),
        (["cli-gated.txt", "--gate"], {}),
        (["cli-gated.txt", "--promote", "--gate", "--dim", "8"], {}),
        (["--gate", "--gate", "min_alignment=0.5", "cli-gated.txt"], {"min_alignment": 0.5}),
        (["cli-gated.txt", "--promote"], True),
    ],
)
def test_a_gate_may_stand_alone(embedloom, service, words, promote):
    write("cli-gated.txt", "oak elm\n")
    job = embedloom("train", "--model", "cli-gated", "--no-wait", "--json", *words).json
    service.client.post(f"/v1/jobs/{job['id']}/cancel")
    assert (job["request"]["datasets"], job["request"]["promote"]) == (["cli-gated.txt"], promote)


def test_what_a_promotion_loses_is_said(embedloom):
    words = ("--model", "cli-losing", "--format", "text", "--promote")
    assert "Warning" not in embedloom("import", write("cli-narrow.txt", "oak 1 0\nelm 0 1\n"), *words).err
    wider = embedloom("import", write("cli-wide.txt", "oak 1 0 0\nelm 0 1 0\n"), *words, "--json")
    back = embedloom("promote", "cli-losing", "--rollback", "--json")
    for said, lost in [(wider.err, wider.json["result"]["lost"]), (back.err, back.json["lost"])]:
        assert "stored_vectors" in [loss["code"] for loss in lost]
        assert all(f"Warning: {loss['message']}" in said for loss in lost)


def test_other_bytes_replace_a_dataset_only_if_asked(embedloom):
    words = ("import", "cli-trees.txt", "--model", "cli-replaced", "--format", "text")
    write("cli-trees.txt", "oak 1 0\nelm 0 1\n")
    embedloom(*words)
    write("cli-trees.txt", "oak 1 0\nelm 1 0\n")
    assert "--replace" in embedloom(*words, exits=2).err
    embedloom(*words, "--replace", "--promote")
    assert embedloom("similarity", "cli-replaced", "oak", "elm").out == "1.0000\n"


def test_a_failed_job_and_a_test_set_without_a_score_exit_with_1(embedloom):
    words = ("--model", "cli-failing", "--format", "text")
    failed = embedloom("import", write("cli-nan.txt", "oak 1 0\nash nan 1\n"), *words, "--json", exits=1)
    assert failed.json["error"]["message"] in failed.err
    assert failed.json["error"]["message"] in embedloom("jobs", "--status", "failed").out
    good = write("cli-good.txt", "oak 1 0\nash 0 1\n")
    assert "no analogy score" in embedloom("import", good, *words, "--evaluate", f"analogy={good}", exits=1).err


def test_ctrl_c_leaves_the_job_running_and_says_how_to_cancel_it(embedloom, monkeypatch):
    def interrupted(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("embedloom.jobs.wait", interrupted)
        words = ("train", write("cli-endless.txt", CORPUS), "--model", "cli-endless", "--epochs", "10000")
        advice = embedloom(*words, exits=130).err.replace(" it:", ":")
    assert "cancelled" in embedloom(*suggested(advice, "  Cancel:")).out
    assert "was cancelled" in embedloom(*suggested(advice, "  Follow:"), exits=1).err


@pytest.mark.parametrize(
    ("words", "exits", "says"),
    [
        (["missing.txt"], 2, "no file 'missing.txt'"),
        (["cli-slip.txt", "empty.txt"], 2, "'empty.txt' is empty"),
        (["/dev/null"], 2, "not a regular file"),
        (["dataset:cli-missing.txt"], 4, "no dataset named"),
        (["cli-slip.txt", "--dim", "0"], 2, "params.dim"),
        (["cli-slip.txt", "--set", "params.dims=3"], 2, "params.dims: unknown field"),
        (["cli-slip.txt", "--set", "params.sample=NaN"], 2, "params.sample"),
        (["cli-slip.txt", "--set", "dim"], 2, "FIELD=VALUE"),
        (["cli-slip.txt", "--evaluate", "cli-slip.txt"], 2, "KIND=FILE"),
        (["cli-slip.txt", "--column", "caf\udce9"], 2, "UTF-8"),
    ],
)
def test_a_slip_gets_a_message(embedloom, words, exits, says):
    write("cli-slip.txt", "oak elm\n")
    write("empty.txt", "")
    result = embedloom("train", *words, "--model", "cli-slips", "--json", exits=exits)
    assert says in result.err
    assert says in result.json["error"]["message"]


def test_a_folder_is_read_as_its_options_say_and_dropped_rows_are_warned_of(embedloom):
    rows = [f"{order}\t{'' if order % 2 else item}" for order in range(40) for item in ("oak", "elm")]
    write("cli-log/january.dat", "\n".join(rows))
    write("cli-log/notes.md", "not a log")
    layout = ("--files", "*.dat", "--table", "csv", "--delimiter", r"\t", "--header", "false", "--quote", "")
    ended = embedloom("train", "cli-log", "--model", "cli-log", *layout, "--group", "1", "--item", "2", "--json")
    assert ended.json["result"]["size"] == 2
    (notice, *_) = ended.json["result"]["notices"]
    assert f"Warning: {notice}" in ended.err


def test_advice_on_reading_works_when_followed(embedloom):
    log = write("cli-log.txt", "\n".join(f"{order}::{item}" for order in range(20) for item in ("oak", "elm")))
    words = ("train", log, "--model", "cli-advised")
    advice = shlex.split(embedloom(*words, exits=1).err.split("On the command line: ")[1])
    assert "It has 2 keys" in embedloom(*words, *advice, "--group", "1", "--item", "2").out
