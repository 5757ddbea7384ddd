"""`train`, `import` and `evaluate`: each uploads its files, submits a job and follows it."""

import re
from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand

from embedloom import Client
from embedloom.cli.options import AsJson, Ref, Settings, body, split, typed
from embedloom.cli.outcomes import follow, report
from embedloom.cli.session import session
from embedloom.uploads import names_a_source
from embedloom.wire import Json

_CONDITION = re.compile(r"[\w-]+(\..*)?=")
_TRAINING, _READING, _PUBLISHING = "Training", "Reading", "Scoring and promoting"
_TASK_HELP = "A test set, as in analogy=questions.txt or retrieval=qrels.tsv,queries=queries.jsonl."

Model = Annotated[str, Option(metavar="NAME", help="The model that gets the new version.")]
Replace = Annotated[bool, Option("--replace", help="Overwrite datasets of the same names.")]
NoWait = Annotated[bool, Option("--no-wait", help="Return once the job is queued.")]
Tasks = Annotated[
    list[str] | None, Option(metavar="KIND=FILE", help=f"{_TASK_HELP} Repeatable.", rich_help_panel=_PUBLISHING)
]
Promote = Annotated[bool | None, Option("--promote", help="Make it live with no check.", rich_help_panel=_PUBLISHING)]
Gate = Annotated[
    list[str] | None,
    Option(
        metavar="[CONDITION=VALUE]",
        help="Make it live if it passes the default checks, and any condition such as max_score_drop=0.02. Repeatable.",
        rich_help_panel=_PUBLISHING,
    ),
]


def _training(help: str, *flag: str) -> Any:
    return Option(*flag, help=help, rich_help_panel=_TRAINING)


def _catalog(help: str, *flag: str) -> Any:
    return Option(*flag, help=help, rich_help_panel="Catalog")


def _reading(help: str, *flag: str) -> Any:
    return Option(*flag, help=help, rich_help_panel=_READING)


def train(
    model: Model,
    files: Annotated[
        list[str] | None, Argument(metavar="FILE", help="Files or folders; dataset:NAME if uploaded already.")
    ] = None,
    catalog: Annotated[
        str | None, _catalog("A table with a row for each key, or a folder of documents. It needs no other FILE.")
    ] = None,
    key: Annotated[str | None, _catalog("Its column of keys.")] = None,
    features: Annotated[
        list[str] | None, _catalog("A column to learn from. Repeatable. By default, all that hold text.", "--feature")
    ] = None,
    algorithm: Annotated[str | None, _training("skipgram, cbow, glove or two-tower.")] = None,
    dim: Annotated[int | None, _training("The length of a vector.")] = None,
    window: Annotated[int | None, _training("The greatest distance between a token and its context.")] = None,
    epochs: Annotated[int | None, _training("Passes over the data.")] = None,
    min_count: Annotated[int | None, _training("Leave rarer keys out.")] = None,
    subwords: Annotated[bool | None, _training("Give unknown words vectors too.", "--subwords")] = None,
    continue_from: Annotated[str | None, _training("A version to train further.")] = None,
    start_from: Annotated[str | None, _training("A version, such as an import, whose word vectors to adapt.")] = None,
    tokenizer: Annotated[str | None, _reading("words, or whitespace for text that is tokenised.")] = None,
    encoding: Annotated[str | None, _reading("Such as windows-1252 or gb18030.")] = None,
    column: Annotated[str | None, _reading("A table's column of text: its name, position or dotted path.")] = None,
    phrases: Annotated[bool | None, _reading("Join collocations, as in new_york.", "--phrases")] = None,
    markup: Annotated[str | None, _reading("html, to drop tags.")] = None,
    table: Annotated[
        str | None, _reading("What a file is, whatever its name: csv, tsv, jsonl, parquet, excel or text.")
    ] = None,
    header: Annotated[str | None, _reading("true, false, or the number of the row that names the columns.")] = None,
    delimiter: Annotated[str | None, _reading(r"What separates a table's cells, such as ';' or '\t'.")] = None,
    quote: Annotated[str | None, _reading("What encloses a cell, or '' for nothing.")] = None,
    sheet: Annotated[str | None, _reading("A workbook's sheet.")] = None,
    members: Annotated[str | None, _reading("Which files of a folder or archive, such as '*.txt'.", "--files")] = None,
    item: Annotated[str | None, _reading("Events: the column of item ids.")] = None,
    group: Annotated[str | None, _reading("Events: the column of users, sessions or orders.")] = None,
    time: Annotated[str | None, _reading("Events: the column to order by.")] = None,
    until: Annotated[str | None, _reading("Events: hold out those after this time.")] = None,
    where: Annotated[str | None, _reading("""Events: which rows count, as in '{"rating": {"gte": 4}}'.""")] = None,
    weight: Annotated[str | None, _reading("Events: the column that says how much a row counts.")] = None,
    pair_text: Annotated[str | None, _reading("Pairs: the column of texts, such as queries.")] = None,
    pair_key: Annotated[str | None, _reading("Pairs: the column of the keys that they led to.")] = None,
    evaluate: Tasks = None,
    promote: Promote = None,
    gate: Gate = None,
    settings: Settings = None,
    replace: Replace = False,
    no_wait: NoWait = False,
    as_json: AsJson = False,
) -> None:
    """Upload files and train a new version of a model. The server chooses whatever you leave out."""
    with session(as_json) as client:
        options = {
            "model": model,
            "datasets": files or None,
            "catalog.dataset": catalog,
            "catalog.key": key,
            "catalog.features": features or None,
            "params.algorithm": algorithm,
            "params.dim": dim,
            "params.window": window,
            "params.epochs": epochs,
            "params.min_count": min_count,
            "params.subwords": subwords,
            "continue_from": continue_from,
            "start_from": start_from,
            "reader.tokenizer": tokenizer,
            "reader.encoding": encoding,
            "reader.column": column,
            "reader.phrases": phrases,
            "reader.markup": markup,
            "reader.table": table,
            "reader.header": header and typed(header),
            "reader.delimiter": "\t" if delimiter == r"\t" else delimiter,  # a tab is hard to type in a shell
            "reader.quote": quote,
            "reader.sheet": sheet,
            "reader.files": members,
            "reader.events.item": item,
            "reader.events.group": group,
            "reader.events.time": time,
            "reader.events.until": until,
            "reader.events.where": where and typed(where),
            "reader.events.weight": weight,
            "reader.pairs.text": pair_text,
            "reader.pairs.key": pair_key,
            "evaluate": _tasks(evaluate),
            "promote": _promotion(promote, gate),
        }
        _run(client, "train", options, settings, replace, no_wait, as_json)


def import_(
    file: Annotated[
        str, Argument(metavar="FILE", help="The vectors, or a Model2Vec folder; dataset:NAME if uploaded already.")
    ],
    model: Model,
    format: Annotated[str, Option(help="Such as text, word2vec-binary, fasttext, parquet, npz, model2vec or bundle.")],
    evaluate: Tasks = None,
    promote: Promote = None,
    gate: Gate = None,
    settings: Settings = None,
    replace: Replace = False,
    no_wait: NoWait = False,
    as_json: AsJson = False,
) -> None:
    """Upload a file of vectors and make it a new version of a model."""
    with session(as_json) as client:
        options = {"model": model, "dataset": file, "format": format}
        publishing = {"evaluate": _tasks(evaluate), "promote": _promotion(promote, gate)}
        _run(client, "import", options | publishing, settings, replace, no_wait, as_json)


def evaluate(
    ref: Ref,
    tasks: Annotated[list[str], Argument(metavar="KIND=FILE", help=_TASK_HELP)],
    replace: Replace = False,
    no_wait: NoWait = False,
    as_json: AsJson = False,
) -> None:
    """Upload test sets and score a version on them."""
    with session(as_json) as client:
        _run(client, "evaluate", {"model": ref, "tasks": _tasks(tasks)}, None, replace, no_wait, as_json)


def _run(
    client: Client, kind: str, options: Json, settings: Settings, replace: bool, no_wait: bool, as_json: bool
) -> None:
    """Datasets in `options` are files to upload. Those in `settings` are the API's own fields, and so are names."""
    body({}, settings)  # a slip there should cost no upload
    job = client.submit(kind, body(client.upload_all(body(options, None), replace=replace), settings))
    report(client, job if no_wait else follow(client, job), as_json)


def _tasks(arguments: list[str] | None) -> list[dict[str, Any]] | None:
    return list(map(_task, arguments)) if arguments else None


def _task(argument: str) -> dict[str, Any]:
    """From KIND=FILE,OPTION=VALUE,…"""
    first, *options = re.split(r",(?=[\w.]+=)", argument)
    kind, file = split(first, "KIND=FILE, such as analogy=questions.txt")
    files = {name: value for name, value in map(split, options) if names_a_source(name)}  # `2024` is no number
    return body({"kind": kind, "dataset": file}, options) | files


def _promotion(promote: bool | None, conditions: list[str] | None) -> dict[str, Any] | bool | None:
    if not conditions:
        return promote
    return body({}, filter(None, conditions), depth=1)  # a dataset's name has dots of its own: min_scores.men.tsv


class GatedCommand(TyperCommand):
    """A command whose `--gate` may stand alone, which Typer has no way to declare."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        following = [*args[1:], ""]
        alone = [word == "--gate" and not _CONDITION.match(after) for word, after in zip(args, following, strict=False)]
        return super().parse_args(ctx, ["--gate=" if bare else word for word, bare in zip(args, alone, strict=True)])
