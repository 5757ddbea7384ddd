"""Real Lucene (Debian's liblucene8-java, and a JDK), to load synonyms files and search with them."""

import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

Analyzer = Literal["standard", "english", "weighted"]
"""`weighted` is the standard analyzer with the delimited boost filter."""

_JARS = Path("/usr/share/java")


class Run(NamedTuple):
    """What came of one synonyms file under one analyzer."""

    rejected: list[str]
    """The rules that would each make an engine refuse the file. The search does without them."""
    hits: list[dict[int, float]]
    """For each query, the scores of its best documents by their place, best first."""


def search(
    runs: Sequence[tuple[Analyzer, str]], documents: Sequence[str] = (), queries: Sequence[str] = (), k: int = 10
) -> list[Run]:
    """Each run is an analyzer and the text of a synonyms file."""
    jars = [str(jar) for name in ("core", "analyzers-common") for jar in _JARS.glob(f"lucene-{name}-8*.jar")]
    with TemporaryDirectory() as scratch:
        for name, texts in ("documents", documents), ("queries", queries):
            Path(scratch, name).write_text("".join(f"{' '.join(text.split())}\n" for text in texts), encoding="utf-8")
        for number, (_, rules) in enumerate(runs):
            Path(scratch, str(number)).write_text(rules, encoding="utf-8")
        program = [
            "java",
            "-XX:TieredStopAtLevel=1",
            "-cp",
            ":".join(jars),
            str(Path(__file__).with_name("Lucene.java")),
        ]
        arguments = [scratch, str(k), *(f"{analyzer}:{number}" for number, (analyzer, _) in enumerate(runs))]
        printed = subprocess.run([*program, *arguments], stdout=subprocess.PIPE, text=True, check=True).stdout
    lines = map(str.split, printed.splitlines())

    def run(rules: list[str]) -> Run:
        rejected = [rules[int(number)] for number in next(lines)]
        hits = ([hit.split(":") for hit in next(lines)] for _ in queries)
        return Run(rejected, [{int(place): float(score) for place, score in found} for found in hits])

    return [run(rules.split("\n")) for _, rules in runs]
