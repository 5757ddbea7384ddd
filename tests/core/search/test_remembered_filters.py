from core.search.attributes import Attributes, Condition


def test_a_remembered_filter_is_neither_stale_nor_shared():
    before = Attributes(3).updated([(0, {"size": 1}), (1, {"size": True}), (2, {"size": "1"})])
    before.prepare()
    for _ in range(2):
        for where, expected in (
            ({"size": 1}, 0),
            ({"size": True}, 1),
            ({"size": "1"}, 2),
            ({"size": Condition(lt=2)}, 0),
        ):
            assert (allowed := before.matching(where)).tolist() == [row == expected for row in range(3)]
            allowed[:] = True
    assert before.remembers({"size": 1})
    assert before.updated([(2, {"size": 1})]).matching({"size": 1}).tolist() == [True, False, True]
