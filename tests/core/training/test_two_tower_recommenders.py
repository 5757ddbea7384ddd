"""Both solvers, and the choice between them, on logs with a planted answer."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import ortho_group

from core.errors import Invalid
from core.training.two_tower.bags import Bags
from core.training.two_tower.choice import fit
from core.training.two_tower.features import Features, feature_names
from core.training.two_tower.holding_out import hold_out, shape_of
from core.training.two_tower.log import Log
from core.training.two_tower.neighborhoods import ItemGraph
from core.training.two_tower.scoring import model_scorer
from core.training.two_tower.settings import Settings
from core.training.two_tower.solvers import SOLVERS, memory_needed, train
from core.training.two_tower.start import Start

ITEMS, TOPIC = 120, 12
CATALOG = [{"title": f"Kind{item // TOPIC} thing", "tags": [f"size {item % 2}"]} for item in range(ITEMS)]


def baskets(lines=1200, topics=range(ITEMS // TOPIC), seed=0, items=ITEMS):
    """Each holds four items of one topic."""
    random = np.random.default_rng(seed)
    drawn = (TOPIC * random.choice(topics) + random.permutation(TOPIC)[:4] for _ in range(lines))
    return Log(Bags.of_lists(line.tolist() for line in drawn), items)


def walks(lines=1000, back=0.0):
    """Each item is followed by the next; or, this often, by the one before it again."""
    random, found = np.random.default_rng(0), []
    for _ in range(lines):
        line = [int(random.integers(ITEMS))]
        for _ in range(4):
            line.append(line[-2] if line[1:] and random.random() < back else (line[-1] + 1) % ITEMS)
        found.append(line)
    return Log(Bags.of_lists(found), ITEMS)


def best(model, history, k=1, ordered=False, repeat=False):
    scores = model_scorer(model, repeat)(Bags.of_lists([history]), ordered)[0]
    if not repeat:
        scores[history] = -np.inf
    return np.argsort(-scores)[:k]


def purity(model, items=range(ITEMS)):
    return np.mean([best(model, [item], 5) // TOPIC == item // TOPIC for item in items])


@pytest.fixture(params=SOLVERS)
def settings(request):
    return Settings(request.param, "basket", dim=32, epochs=5)


def test_suggestions_and_neighbours_share_a_topic(settings):
    model, losses = train(baskets(), None, settings)
    assert purity(model) > 0.97 and losses[-1] < losses[0]
    np.testing.assert_allclose(np.linalg.norm(model.answers, axis=1), 1, atol=1e-4)
    nearest = np.argsort(-model.answers @ model.answers.T)[:, 1:4]
    assert np.mean(nearest // TOPIC == np.arange(ITEMS)[:, None] // TOPIC) > 0.97


@pytest.mark.parametrize("threads", [3, 128])
def test_threads_do_not_change_the_result(settings, threads):
    one, many = (train(baskets(300), None, replace(settings, threads=n, epochs=2))[0] for n in (1, threads))
    np.testing.assert_allclose(many.queries @ many.answers.T, one.queries @ one.answers.T, atol=1e-4)


def test_parts_of_epochs_and_a_restored_state_give_the_unbroken_run(settings):
    unbroken, first, second = (SOLVERS[settings.solver](baskets(300), None, settings) for _ in range(3))
    for solver, start, stop in (unbroken, 0, 1), (unbroken, 1, 2), (first, 0, 0.3), (first, 0.3, 1), (first, 1, 1.5):
        solver.run(start, stop, lambda share: None)
    for name, matrix in first.state.items():
        second.state[name][:] = matrix
    second.run(1.5, 2, lambda share: None)
    np.testing.assert_array_equal(second.result(0, 0).answers, unbroken.result(0, 0).answers)


def test_least_squares_at_full_rank_ranks_as_ease_does():
    log = baskets(150)
    solver = SOLVERS["least-squares"](log, None, Settings("least-squares", "basket", dim=256, epochs=1))
    for epoch in range(30):
        solver.run(epoch, epoch + 1, lambda share: None)
    precision = np.linalg.inv(solver.times_c(np.eye(ITEMS, dtype=np.float32), lambda share: None))
    model, others = solver.result(0, 0), ~np.eye(ITEMS, dtype=bool)
    ease = -precision / precision.diagonal()
    assert np.corrcoef((model.queries @ model.answers.T)[others], ease[others])[0, 1] > 0.98


def test_new_items_join_their_topic_and_all_survives_a_rotation(settings):
    log = baskets()
    model, _ = train(log.where(log.lines.rows != 5), Features.of(CATALOG), settings)
    assert (best(model, [5], 5) < TOPIC).all() and 5 in best(model, [0, 1], TOPIC - 2)

    rotation = ortho_group.rvs(32, random_state=0).astype(np.float32)
    turned, history = model.rotated(rotation), Bags.of_lists([[3, 40, 41]])
    np.testing.assert_allclose(model_scorer(turned)(history, True), model_scorer(model)(history, True), atol=1e-5)
    cells = [{"title": "KIND3 unheard-of"}, {"title": "unheard-of"}]
    answers, queries = model.new_items(cells)
    assert np.argmax(model.answers @ queries[0]) // TOPIC == np.argmax(model.queries @ answers[0]) // TOPIC == 3
    assert not answers[1].any() and not queries[1].any()
    np.testing.assert_allclose(turned.new_items(cells), [answers @ rotation, queries @ rotation], atol=1e-4)


@pytest.mark.parametrize("catalog", [None, CATALOG])
def test_going_on_from_a_rotated_model_learns_new_items_and_keeps_the_old(settings, catalog):
    old = ITEMS - TOPIC
    base, _ = train(baskets(topics=range(9), items=old), catalog and Features.of(catalog[:old]), settings)
    base = base.rotated(ortho_group.rvs(32, random_state=0).astype(np.float32))
    start = Start(base, settings, np.arange(old))
    model, _ = train(baskets(300, topics=[0, 9], seed=1), catalog and Features.of(catalog), settings, start)
    assert purity(model, range(old)) > 0.95 and purity(model, range(old, ITEMS)) > 0.95


def test_weights_and_recency_decide_between_two_partners(settings):
    lines = Bags.joined([Bags.of_lists([[0, 1]] * 150), baskets(300, range(1, 10)).lines, Bags.of_lists([[0, 2]] * 50)])
    settings = replace(settings, epochs=4)
    assert best(train(Log(lines, ITEMS), None, settings)[0], [0]) == 1
    weighted = Log.of(lines.rows, lines.offsets, ITEMS, weights=np.where(lines.owners < 150, 0.02, 1))
    assert best(train(weighted, None, settings)[0], [0]) == 2
    timed = Log(lines, ITEMS, lines.owners.astype(float))
    assert best(train(timed, None, replace(settings, half_life=100))[0], [0]) == 2


def test_order_and_repeats_are_found_without_settings():
    fitted = fit(walks(back=0.4), given={"epochs": 3, "dim": 32, "dropout": 0.2, "temperature": 0.1})
    assert fitted.settings.shape == "sequence"
    assert best(fitted.model, [50, 51, 52], ordered=True) == 53
    assert set(best(fitted.model, [50, 51, 52], 2, ordered=True, repeat=True)) == {51, 53}


def test_the_last_run_has_the_rows_that_were_held_out():
    lines = Bags.joined([baskets(600, range(9)).lines, baskets(50, [9]).lines])
    shown = []
    log = Log(lines, ITEMS, lines.owners.astype(float))
    fitted = fit(log, given={"epochs": 4}, rehearsed=lambda *arguments: shown.extend(arguments))
    rehearsal, kept, shape = shown
    assert fitted.settings.shape == shape == "basket" and fitted.model.repeats is None
    assert kept.lines.rows.max() < ITEMS - TOPIC and not rehearsal.answers[-TOPIC:].any()
    assert purity(fitted.model, range(ITEMS - TOPIC, ITEMS)) > 0.9


@pytest.mark.parametrize("shape", ["sequence", "basket", "visits"])
def test_no_held_out_event_is_trained_on(shape):
    lines = Bags.of(np.full(200, 10), np.arange(2000))  # every event has an item of its own
    for times in None, np.random.default_rng(0).random((200, 10)).cumsum(axis=1).ravel():
        kept, questions = hold_out(Log(lines, 2000, times), shape, 100, np.random.default_rng(0))
        assert len(questions.answers) > 10 and not np.isin(questions.answers, kept.lines.rows).any()
        assert not questions.repeated().any()


def test_times_tell_the_shape():
    lines, events = Bags.of(np.full(10, 20), np.arange(200)), np.arange(200.0)
    assert [shape_of(Log(lines, 200, events // size)) for size in (1, 10, 20)] == ["sequence", "visits", "basket"]


@pytest.mark.parametrize("seed", range(12))
def test_any_tiny_log_gives_finite_vectors(seed):
    random = np.random.default_rng(seed)
    items, lengths = int(random.integers(2, 12)), np.append(2, random.integers(1, 6, random.integers(0, 25)))
    tokens = np.append([0, 1], random.integers(-1, items, lengths.sum() - 2))
    times = np.sort(random.integers(20, size=len(tokens))).astype(float) if seed % 2 else None
    log = Log.of(tokens, np.append(0, lengths.cumsum()), items, times=times)
    features = Features.of(CATALOG[:items]) if seed % 3 else None
    model = fit(log, features, {"solver": list(SOLVERS)[seed // 6]}).model
    assert np.isfinite(model.answers).all() and np.isfinite(model.queries).all() and model.answers[:2].any(axis=1).all()


def test_neighbourhoods_keep_topics_whole():
    homes = ItemGraph(baskets(), 32, seed=1).neighborhoods(4).reshape(-1, TOPIC)
    assert len(np.unique(homes)) > 1 and np.mean(homes == np.median(homes, axis=1, keepdims=True)) > 0.9


def test_a_softmax_with_several_neighbourhoods_learns_each_topic():
    items = 2400
    log = baskets(4000, range(items // TOPIC), items=items)
    model, _ = train(log, None, Settings("softmax", "sequence", dim=32, epochs=3, negatives=64))
    assert purity(model, range(0, items, 7)) > 0.9


def test_one_line_may_hold_the_whole_log():
    lines = walks().lines
    model = fit(Log(Bags.of(np.array([len(lines.rows)]), lines.rows), ITEMS), given={"epochs": 3}).model
    assert np.mean([best(model, [item, item + 1], ordered=True) == item + 2 for item in range(ITEMS - 2)]) > 0.9
    assert model.popularity.counts.max() > 1


def test_times_that_are_only_positions_do_not_fade_events():
    lines = walks(100).lines
    assert Log.of(lines.rows, lines.offsets, ITEMS, times=4.0 - lines.ages).times is None
    assert Log.of(lines.rows, lines.offsets, ITEMS, times=lines.owners + 4.0 - lines.ages).times is not None


def test_a_log_of_two_days_still_has_questions():
    lines = baskets(400).lines
    _, questions = hold_out(Log(lines, ITEMS, lines.owners // 200.0), "basket", 100, np.random.default_rng(0))
    assert len(questions.answers) == 100


def test_a_robot_at_the_end_of_a_log_does_not_ask_most_questions():
    lines = Bags.joined([walks(6000).lines, Bags.of_lists([[ITEMS] * 2000])])
    log = Log(lines, ITEMS + 1, np.arange(len(lines.rows), dtype=float))
    _, questions = hold_out(log, "sequence", 1000, np.random.default_rng(0))
    assert np.mean(questions.answers == ITEMS) < 0.1


def test_an_earlier_models_dim_is_kept_and_a_chosen_one_fits_in_memory():
    log, like = baskets(100, items=2000), Settings("least-squares", "basket", dim=256, epochs=1)
    given = {"shape": "basket", "epochs": 1}
    assert fit(log, given=given, like=like).settings.dim == 256
    memory = memory_needed(log, None, replace(like, dim=64))
    assert fit(log, given=given | {"solver": "least-squares"}, memory=memory).settings.dim == 64


def test_many_new_items_do_not_crowd_out_those_with_events(settings):
    catalog = [CATALOG[item % ITEMS] for item in range(3 * ITEMS)]
    model, _ = train(baskets(items=3 * ITEMS), Features.of(catalog), settings)
    assert np.mean([best(model, [item], 8) >= ITEMS for item in range(ITEMS)]) < 0.05


def test_a_log_without_pairs_is_refused():
    with pytest.raises(Invalid, match="two different items"):
        fit(Log(Bags.of_lists([[0], [1, 1]]), 2))


def test_feature_names():
    cells = {"title": "Ｒed mug", "tags": ["Sci Fi"], "year": 1995, "name": "茶杯", "brand": None}
    expected = [
        "title=red",
        "title=mug",
        "title=red mug",
        "tags=sci fi",
        "year=1995",
        "name=茶",
        "name=杯",
        "name=茶 杯",
    ]
    assert feature_names(cells) == expected


def test_composing_needs_no_numba():
    script = "import sys, core.training.two_tower.holding_out; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[3])
