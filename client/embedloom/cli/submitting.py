"""`train`, `import` and `evaluate`: each uploads its files, submits a job and follows it."""

import re
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from embedloom.cli.following import follow
from embedloom.cli.options import AsJson, Ref, Settings, body, split
from embedloom.cli.outcomes import report
from embedloom.cli.session import session
from embedloom.cli.uploads import Uploads

if TYPE_CHECKING:
    from embedloom.cli.api import Api

_TRAINING, _READING, _PUBLISHING = "Training", "Reading", "Scoring and promoting"
_TASK_HELP = "A test set, as in analogy=questions.txt or next_item=orders.csv,k=20."

Model = Annotated[str, Option(metavar="NAME", help="The model that gets the new version.")]
Replace = Annotated[bool, Option("--replace", help="Overwrite datasets of the same names.")]
NoWait = Annotated[bool, Option("--no-wait", help="Return once the job is queued.")]
Tasks = Annotated[
    list[str] | None, Option(metavar="KIND=FILE", help=f"{_TASK_HELP} Repeatable.", rich_help_panel=_PUBLISHING)
]
Promote = Annotated[bool | None, Option("--promote", help="Make the version live.", rich_help_panel=_PUBLISHING)]
Gate = Annotated[
    list[str] | None,
    Option(
        metavar="CONDITION=VALUE",
        help="Make it live only if this holds, as in max_score_drop=0.02 or min_scores.analogy=0.4. Repeatable.",
        rich_help_panel=_PUBLISHING,
    ),
]


def _training(help: str, *flag: str) -> Any:
    return Option(*flag, help=help, rich_help_panel=_TRAINING)


def _reading(help: str, *flag: str) -> Any:
    return Option(*flag, help=help, rich_help_panel=_READING)


def train(
    files: Annotated[list[str], Argument(metavar="FILE", help="Text or tables; dataset:NAME if uploaded already.")],
    model: Model,
    algorithm: Annotated[str | None, _training("skipgram, cbow or glove.")] = None,
    dim: Annotated[int | None, _training("The length of a vector.")] = None,
    window: Annotated[int | None, _training("The greatest distance between a token and its context.")] = None,
    epochs: Annotated[int | None, _training("Passes over the data.")] = None,
    min_count: Annotated[int | None, _training("Leave rarer keys out.")] = None,
    subwords: Annotated[bool | None, _training("Give unknown words vectors too.", "--subwords")] = None,
    continue_from: Annotated[str | None, _training("A version to train further.")] = None,
    tokenizer: Annotated[str | None, _reading("words, or whitespace for text that is tokenised.")] = None,
    encoding: Annotated[str | None, _reading("Such as windows-1252 or gb18030.")] = None,
    column: Annotated[str | None, _reading("A table's column of text.")] = None,
    phrases: Annotated[bool | None, _reading("Join collocations, as in new_york.", "--phrases")] = None,
    item: Annotated[str | None, _reading("Events: the column of item ids.")] = None,
    group: Annotated[str | None, _reading("Events: the column of users, sessions or orders.")] = None,
    time: Annotated[str | None, _reading("Events: the column to order by.")] = None,
    until: Annotated[str | None, _reading("Events: hold out those after this time.")] = None,
    evaluate: Tasks = None,
    promote: Promote = None,
    gate: Gate = None,
    settings: Settings = None,
    replace: Replace = False,
    no_wait: NoWait = False,
    as_json: AsJson = False,
) -> None:
    """Upload files and train a new version of a model. The server chooses whatever you leave out."""
    with session(as_json) as api:
        uploads = Uploads()
        options = {
            "model": model,
            "datasets": [uploads.add(file) for file in files],
            "params.algorithm": algorithm,
            "params.dim": dim,
            "params.window": window,
            "params.epochs": epochs,
            "params.min_count": min_count,
            "params.subwords": subwords,
            "continue_from": continue_from,
            "reader.tokenizer": tokenizer,
            "reader.encoding": encoding,
            "reader.column": column,
            "reader.phrases": phrases,
            "reader.events.item": item,
            "reader.events.group": group,
            "reader.events.time": time,
            "reader.events.until": until,
            "evaluate": _tasks(evaluate, uploads),
            "promote": _gate(gate) or promote,
        }
        request = body(options, settings)
        uploads.send(api, replace)
        _run(api, "train", request, no_wait, as_json)


def import_(
    file: Annotated[str, Argument(metavar="FILE", help="The vectors; dataset:NAME if uploaded already.")],
    model: Model,
    format: Annotated[str, Option(help="Such as text, word2vec-binary, fasttext, parquet, npz or bundle.")],
    evaluate: Tasks = None,
    promote: Promote = None,
    gate: Gate = None,
    settings: Settings = None,
    replace: Replace = False,
    no_wait: NoWait = False,
    as_json: AsJson = False,
) -> None:
    """Upload a file of vectors and make it a new version of a model."""
    with session(as_json) as api:
        uploads = Uploads()
        options = {"model": model, "dataset": uploads.add(file), "format": format}
        request = body(options | {"evaluate": _tasks(evaluate, uploads), "promote": _gate(gate) or promote}, settings)
        uploads.send(api, replace)
        _run(api, "import", request, no_wait, as_json)


def evaluate(
    ref: Ref,
    tasks: Annotated[list[str], Argument(metavar="KIND=FILE", help=_TASK_HELP)],
    replace: Replace = False,
    no_wait: NoWait = False,
    as_json: AsJson = False,
) -> None:
    """Upload test sets and score a version on them."""
    with session(as_json) as api:
        uploads = Uploads()
        request = {"model": ref, "tasks": _tasks(tasks, uploads)}
        uploads.send(api, replace)
        _run(api, "evaluate", request, no_wait, as_json)


def _run(api: "Api", kind: str, request: dict[str, Any], no_wait: bool, as_json: bool) -> None:
    job = api.call("POST", "jobs", kind, json=request)
    report(api, job if no_wait else follow(api, job), as_json)


def _tasks(arguments: list[str] | None, uploads: Uploads) -> list[dict[str, Any]] | None:
    return [_task(argument, uploads) for argument in arguments] if arguments else None


def _task(argument: str, uploads: Uploads) -> dict[str, Any]:
    """From KIND=FILE,OPTION=VALUE,…"""
    first, *options = re.split(r",(?=[\w.]+=)", argument)
    kind, file = split(first, "KIND=FILE, such as analogy=questions.txt")
    task = body({"kind": kind, "dataset": uploads.add(file)}, options)
    return task | {name: uploads.add(value) for name, value in map(split, options) if name.endswith("_dataset")}


def _gate(conditions: list[str] | None) -> dict[str, Any]:
    return body({}, conditions, depth=1)  # a dataset's name has dots of its own: min_scores.men.tsv
