"""Which settings a sweep tries: every point of a grid, or what Optuna suggests after the trials so far."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from typing import TYPE_CHECKING, Annotated, Any, Self, get_args

from pydantic import Discriminator, Field, Tag, ValidationError, model_validator

from core.params import Algorithm, Loss, Params
from core.schema import Schema

if TYPE_CHECKING:
    from optuna.distributions import BaseDistribution

MAX_TRIALS = 1000
FRACTION = "fraction"  # of the corpus: the one setting that is not in Params

TrialSettings = dict[str, Any]
Choices = Annotated[list[Any], Field(min_length=1, max_length=MAX_TRIALS)]
Grid = Annotated[dict[str, Choices], Field(min_length=1)]

_RANDOM_TRIALS = 10  # before the search has enough to learn from


class Range(Schema):
    low: float
    high: float
    log: bool = False
    """Spread the values evenly over orders of magnitude."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("low must be below high and, with log, above 0")
        return self


def _form(value: Any) -> str:
    return "list" if isinstance(value, list) else "object"


# Told apart by their form, so that an error speaks only of the one that was meant.
Grids = Annotated[
    Annotated[Grid, Tag("object")] | Annotated[list[Grid], Field(min_length=1), Tag("list")], Discriminator(_form)
]
Values = Annotated[Annotated[Choices, Tag("list")] | Annotated[Range, Tag("object")], Discriminator(_form)]


class Search(Schema):
    space: dict[str, Values] = Field(min_length=1)
    """For each setting, a list of values or a range."""
    trials: int = Field(20, ge=1, le=MAX_TRIALS)
    parallel: int = Field(2, ge=1, le=MAX_TRIALS)
    """How many trials are queued at a time. More keep more workers busy; fewer learn more from each other."""
    seed: int = Field(1, ge=0, lt=2**31)

    @model_validator(mode="after")
    def _ranges_are_of_numbers(self) -> Self:
        for name, field in Params.model_fields.items():
            if isinstance(self.space.get(name), Range) and field.annotation not in (int | None, float | None, float):
                raise ValueError(f"{name} is not a number: give a list of values")
        return self


def apply(settings: TrialSettings, base: Params) -> tuple[Params, float]:
    """One trial's params and fraction. What does not apply to its algorithm and loss is left out, so that one sweep
    can compare several."""
    merged = base.model_dump() | settings
    fraction = merged.pop(FRACTION, 1)
    if isinstance(fraction, bool) or not isinstance(fraction, int | float) or not 0 < fraction <= 1:
        raise ValueError(f"fraction must be above 0 and at most 1, not {fraction!r}")
    try:
        Params(algorithm=merged.get("algorithm"))  # the rest is checked once it is known what applies
        method = Params.model_construct(**merged)
        return Params(**{name: merged[name] for name in merged.keys() - method.inapplicable}), fraction
    except ValidationError as error:
        first = error.errors()[0]
        problem = ": ".join([*map(str, first["loc"][:1]), first["msg"].removeprefix("Value error, ")])
        raise ValueError(f"the settings {settings} cannot be trained ({problem})") from None


def applicable(settings: TrialSettings, base: Params) -> TrialSettings:
    ignored = apply(settings, base)[0].inapplicable
    return {name: value for name, value in settings.items() if name not in ignored}


def grid_points(grids: Sequence[Grid], base: Params) -> list[TrialSettings]:
    """Every combination within each grid. Those that come to the same training run count once."""
    points: dict[tuple[str, float], TrialSettings] = {}
    for grid in grids:
        for values in product(*grid.values()):
            settings = dict(zip(grid, values, strict=True))
            params, fraction = apply(settings, base)
            points.setdefault((params.model_dump_json(), fraction), applicable(settings, base))
    return list(points.values())


def edge_points(search: Search, base: Params) -> list[TrialSettings]:
    """Each choice and each end of a range, with each algorithm and loss of the search that it can be trained with."""
    edges = {name: [v.low, v.high] if isinstance(v, Range) else v for name, v in search.space.items()}
    methods = [
        {name: value for name, value in (("algorithm", algorithm), ("loss", loss)) if name in edges}
        for algorithm, loss in product([None, *get_args(Algorithm)], get_args(Loss))
        if algorithm in edges.get("algorithm", [base.algorithm]) and loss in edges.get("loss", [base.loss])
    ]
    points = []
    for name, value in ((name, value) for name, values in edges.items() for value in values):
        trainable = []
        for method in methods:
            with suppress(ValueError):
                trainable.append(applicable(method | {name: value}, base))
        points += trainable or [applicable({name: value}, base)]  # which raises, with the reason
    return points


def suggest(search: Search, base: Params, tried: Sequence[tuple[TrialSettings, float | None]]) -> list[TrialSettings]:
    """The next round, given each earlier trial's objective; empty when the search is over.

    The study is rebuilt each time, so a sweep that sleeps between rounds keeps no state but its trials.
    """
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space = {name: _distribution(name, values) for name, values in search.space.items()}
    random_trials = min(_RANDOM_TRIALS, max(2, search.trials // 3))
    sampler = optuna.samplers.TPESampler(n_startup_trials=random_trials, seed=search.seed + len(tried))
    study = optuna.create_study(direction="maximize", sampler=sampler)
    worst = min((value for _, value in tried if value is not None), default=0)
    for settings, value in tried:
        # Optuna takes only scalars for choices, so it is given their places in the list.
        point = {n: v if isinstance(s := search.space[n], Range) else s.index(v) for n, v in settings.items()}
        used = {name: space[name] for name in point}
        study.add_trial(
            optuna.trial.create_trial(params=point, distributions=used, value=worst if value is None else value)
        )

    wanted = min(search.trials - len(tried), max(search.parallel, random_trials - len(tried)))
    seen, fresh = [settings for settings, _ in tried], list[TrialSettings]()
    for attempt in range(200 * wanted):
        if attempt == 10 * wanted:  # it keeps suggesting what was tried, or what cannot be trained
            study.sampler = optuna.samplers.RandomSampler(search.seed + len(tried))
        trial = study.ask(space)
        drawn = {n: v if isinstance(s := search.space[n], Range) else s[v] for n, v in trial.params.items()}
        try:
            settings = applicable(drawn, base)
        except ValueError:
            continue
        if settings not in seen + fresh:
            fresh.append(settings)
        if len(fresh) == wanted:
            break
    return fresh


def _distribution(name: str, values: list[Any] | Range) -> "BaseDistribution":
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    if not isinstance(values, Range):
        return CategoricalDistribution(range(len(values)))
    if name == FRACTION or Params.model_fields[name].annotation != int | None:
        return FloatDistribution(values.low, values.high, values.log)
    return IntDistribution(int(values.low), int(values.high), values.log)
