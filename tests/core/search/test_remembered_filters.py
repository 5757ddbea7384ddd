from core.search.attributes import Attributes, Condition


def test_a_remembered_filter_is_neither_stale_nor_shared():
    before = Attributes(3).updated([(0, {"size": 1}), (1, {"size": True}), (2, {"size": "1"})])
    before.prepare()
    for _ in range(2):
        for condition, expected in (1, 0), (True, 1), ("1", 2), (Condition(lt=2), 0):
            allowed = before.matching({"size": condition})
            assert allowed.tolist() == [row == expected for row in range(3)]
            allowed[:] = True
    assert before.remembers({"size": 1})
    assert before.updated([(2, {"size": 1})]).matching({"size": 1}).tolist() == [True, False, True]
