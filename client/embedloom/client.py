"""The client of a server's datasets, jobs and keys. Each call is written once, for both forms: see `forms`."""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from embedloom import jobs, uploads
from embedloom.errors import Unavailable
from embedloom.forms import Async, Blocking, call
from embedloom.model import AsyncModel, Model, ModelCalls
from embedloom.options import Promotion, Scope, Tasks
from embedloom.replies import ApiKey, Dataset, Job, Listing, ModelSummary, NewApiKey, Preview
from embedloom.sources import Source
from embedloom.wire import Json, as_keys, given

if TYPE_CHECKING:
    from embedloom.connection import Connection

M = TypeVar("M", bound=ModelCalls)


class ClientCalls(Generic[M]):
    """The calls of `Client` and `AsyncClient`."""

    _model_type: type[M]

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float | None = 300,
        retries: int = 4,
        progress: bool | None = None,
    ) -> None:
        """`url` and `api_key` are by default EMBEDLOOM_URL (or else http://localhost:8000) and EMBEDLOOM_API_KEY.

        `timeout` is how many seconds the server may be silent. `retries` is how often a call that is safe to repeat is
        sent again while the server is away. `progress` is by default shown in a terminal or a notebook.
        """
        # Not at the top: importing httpx would double the time of `embedloom --help`.
        from embedloom.connection import AsyncConnection, BlockingConnection

        connect = BlockingConnection if isinstance(self, Blocking) else AsyncConnection
        self._connection: Connection = connect(url, api_key, timeout, retries)
        self._progress = progress
        self.url, self.api_key = self._connection.url, self._connection.api_key

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.url}>"

    @call
    async def close(self) -> None:
        """Close the connections. A private server from `local` stops."""
        await self._connection.close()

    # Models

    def model(self, ref: str) -> M:
        """`wiki` (the live version), `wiki@3`, `wiki@latest` or `wiki@ALIAS`. Nothing is sent until it is used."""
        return self._model_type(self._connection, self._progress, ref)

    @call
    async def models(self) -> Listing[ModelSummary]:
        """Every model, in the order of their names."""
        return await self._connection.get_all(ModelSummary, "models")

    @call
    async def delete_model(self, name: str) -> None:
        """Delete all of a model's versions, with its aliases and attributes."""
        await self._connection.send("DELETE", "models", name, query={"all_versions": True})

    # Jobs that make a version. Each uploads its sources, waits, and raises `JobFailed` or `GateFailed`.

    async def _make(self, kind: str, replace: bool, **body: Any) -> M:
        job = await jobs.run(self._connection, kind, given(**body), replace, self._progress)
        return self._model_type(self._connection, self._progress, str(job.ref), job)

    @call
    async def train(
        self,
        /,
        model: str,
        data: Source | Iterable[Source] | None = None,
        *,
        catalog: Source | Json | None = None,
        events: Json | None = None,
        pairs: Json | None = None,
        reader: Json | None = None,
        params: Json | None = None,
        evaluate: Tasks | None = None,
        promote: Promotion | None = None,
        continue_from: str | None = None,
        start_from: str | ModelCalls | None = None,
        align: bool | str | None = None,
        hold_out: bool | None = None,
        shards: int | None = None,
        replace: bool = False,
        **more_params: Any,
    ) -> M:
        """Train a new version, and return it. Other keywords, such as `dim`, join the job's `params`.

        `data` is a file, a folder, lists of tokens or a data frame, or a list of those, which are one corpus.
        `catalog` is a table with a row for each key or a folder of documents, or `{"dataset": that, "key": …,
        "features": […]}`. With no `data`, the model learns from it alone. `events` and `pairs` join `reader`.
        `promote={}` makes the version live if it passes the default gate. `replace` overwrites datasets of the same
        names.
        """
        body = {
            "model": model,
            "datasets": data,
            "catalog": catalog if catalog is None or isinstance(catalog, Mapping) else {"dataset": catalog},
            "reader": {**(reader or {}), **columns} if (columns := given(events=events, pairs=pairs)) else reader,
            "params": {**(params or {}), **more_params} or None,
            "continue_from": continue_from,
            "start_from": start_from.ref if isinstance(start_from, ModelCalls) else start_from,
            "shards": shards,
        }
        publishing = {"evaluate": evaluate, "promote": promote, "align": align, "hold_out": hold_out}
        return await self._make("train", replace, **body, **publishing)

    @call
    async def import_vectors(
        self,
        /,
        model: str,
        file: Source,
        *,
        format: str,
        evaluate: Tasks | None = None,
        promote: Promotion | None = None,
        replace: bool = False,
        **options: Any,
    ) -> M:
        """Make a file of vectors a new version. `options` are the job's other fields, such as `align`."""
        body = {"model": model, "dataset": file, "format": format, "evaluate": evaluate, "promote": promote}
        return await self._make("import", replace, **body, **options)

    @call
    async def find_senses(
        self, /, ref: str, *, promote: Promotion | None = None, replace: bool = False, **options: Any
    ) -> M:
        """Make a new version that has senses. `options` are the job's other fields, such as `keys` or `top`."""
        return await self._make("senses", replace, model=ref, promote=promote, **options)

    @call
    async def sweep(self, /, train: Json, *, replace: bool = False, **options: Any) -> M:
        """Try settings, and return the best version. `options` are `grid` or `search`, `objective` and `metric`."""
        return await self._make("sweep", replace, train=train, **options)

    # Any job, step by step

    @call
    async def upload_all(self, body: Json, *, replace: bool = False) -> dict[str, Any]:
        """Upload the sources in a job's body. Returns the body with a `Dataset` in place of each, for `submit`."""
        return await uploads.upload_all(self._connection, body, replace, self._progress)

    @call
    async def submit(self, kind: str, body: Json, *, idempotency_key: str | None = None) -> Job:
        """Queue a job and return at once. The body is the API's, where a dataset is its name or a `Dataset`."""
        return await jobs.submit(self._connection, kind, body, idempotency_key)

    @call
    async def wait(self, job: Job | str, *, timeout: float | None = None) -> Job:
        """The job as it ended, whether well or not. After `timeout` seconds it raises `TimeoutError`."""
        current = job if isinstance(job, Job) else Job(await self._connection.get("jobs", job))
        return await jobs.wait(self._connection, current, timeout, self._progress)

    @call
    async def watch(self, job: Job | str, on_change: Callable[[Job], object]) -> Job:
        """Call `on_change` with the job as it is now, and at every change. Returns it as it ended."""
        return await jobs.watch(self._connection, _id(job), on_change)

    @call
    async def job(self, job: Job | str) -> Job:
        """The job as it is now."""
        return Job(await self._connection.get("jobs", _id(job)))

    @call
    async def jobs(
        self,
        *,
        status: str | None = None,
        kind: str | None = None,
        parent_id: str | None = None,
        limit: int | None = 100,
    ) -> Listing[Job]:
        """The newest jobs. With `limit=None`, all of them."""
        query = {"status": status, "kind": kind, "parent_id": parent_id}
        return await self._connection.get_all(Job, "jobs", query=query, limit=limit)

    @call
    async def cancel(self, job: Job | str) -> Job:
        """End a job that is queued or running. It publishes nothing after this."""
        return Job(await self._connection.send("POST", "jobs", _id(job), "cancel"))

    # Datasets

    @call
    async def upload(self, source: Source, name: str | None = None, *, replace: bool = False) -> Dataset:
        """Store a file, a folder, bytes, lists of tokens or a data frame. A name's extension says what the file is."""
        return await uploads.upload(self._connection, source, name, replace, self._progress)

    @call
    async def dataset(self, name: str) -> Dataset:
        """A dataset's size and hash."""
        return Dataset(await self._connection.get("datasets", name))

    @call
    async def datasets(self) -> Listing[Dataset]:
        """Every dataset, in the order of their names."""
        return await self._connection.get_all(Dataset, "datasets")

    @call
    async def preview(self, /, source: Source, *, replace: bool = False, **reader: Any) -> Preview:
        """Upload a source, and see how a reader with these fields takes its first lines."""
        sent = await uploads.upload_all(self._connection, {"dataset": source}, replace, self._progress)
        path, body = ("datasets", sent["dataset"].name, "preview"), {"reader": given(**reader)}
        return Preview(await self._connection.send("POST", *path, body=body, repeatable=True))

    @call
    async def delete_dataset(self, dataset: Dataset | str) -> None:
        """Jobs that were submitted with it keep its bytes until they end."""
        await self._connection.send("DELETE", "datasets", dataset.name if isinstance(dataset, Dataset) else dataset)

    # API keys, which need the admin scope

    @call
    async def create_key(
        self,
        name: str,
        *,
        scope: Scope | None = None,
        models: Iterable[str] | None = None,
    ) -> NewApiKey:
        """Make an API key, whose secret is shown only here. One with the query scope may be kept to some `models`."""
        body = given(name=name, scope=scope, models=None if models is None else as_keys(models))
        return NewApiKey(await self._connection.send("POST", "keys", body=body))

    @call
    async def keys(self) -> Listing[ApiKey]:
        """The API keys, oldest first, and revoked ones too."""
        return await self._connection.get_all(ApiKey, "keys")

    @call
    async def revoke_key(self, id: str) -> None:
        """Refuse an API key from now on."""
        await self._connection.send("DELETE", "keys", id)

    @call
    async def reinstate_key(self, id: str) -> ApiKey:
        """Accept again an API key that a restore suspended."""
        return ApiKey(await self._connection.send("POST", "keys", id, "reinstate", repeatable=True))

    # The server

    @call
    async def is_alive(self) -> bool:
        """Whether the server answers."""
        return await self._is_ok("healthz")

    @call
    async def is_ready(self) -> bool:
        """Whether the server, its database and its storage answer."""
        return await self._is_ok("readyz")

    async def _is_ok(self, probe: str) -> bool:
        try:
            return bool(json.loads(await self._connection.operations(probe))["status"] == "ok")
        except (Unavailable, KeyError, TypeError, ValueError):
            return False

    @call
    async def metrics(self) -> str:
        """The server's metrics, in Prometheus's format."""
        return await self._connection.operations("metrics")


def _id(job: Job | str) -> str:
    return job.id if isinstance(job, Job) else job


class Client(ClientCalls[Model], Blocking):
    """The client of an Embedloom server. Threads may share one."""

    _model_type = Model

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


class AsyncClient(ClientCalls[AsyncModel], Async):
    """A `Client` whose calls are awaited, for asyncio."""

    _model_type = AsyncModel

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()
