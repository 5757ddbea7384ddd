import subprocess
import sys
from pathlib import Path

CALLEE = "from core.compiled import inlined\n\n@inlined\ndef answer():\n    return {}\n"
CALLER = (
    "from core.callee import answer\nfrom core.compiled import kernel\n\n@kernel\ndef ask():\n    return answer()\n"
)


def test_a_cached_kernel_does_not_outlive_an_edit_to_its_callee(tmp_path):
    """This rests on a private part of Numba."""
    script = f"""
import core
core.__path__.append({str(tmp_path)!r})
from core.caller import ask
print(ask(), sum(ask.stats.cache_hits.values()))
"""

    def answer_and_cache_hits(value):
        (tmp_path / "callee.py").write_text(CALLEE.format(value))
        return subprocess.check_output([sys.executable, "-B", "-c", script], cwd=Path(__file__).parents[2]).split()

    (tmp_path / "caller.py").write_text(CALLER)
    assert [answer_and_cache_hits(value) for value in (1, 1, 2)] == [[b"1", b"0"], [b"1", b"1"], [b"2", b"0"]]
