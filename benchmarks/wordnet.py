"""WordNet (Princeton University; Debian's wordnet-base), as far as it takes to score pairs of words."""

from collections import defaultdict
from functools import cache
from pathlib import Path

# The endings that WordNet's own `morphy` detaches, and what it puts in their place.
_ENDINGS = {
    "noun": "s: ses:s xes:x zes:z ches:ch shes:sh men:man ies:y",
    "verb": "s: ies:y es:e es: ed:e ed: ing:e ing:",
    "adj": "er: est: er:e est:e",
    "adv": "",
}


class WordNet:
    """With `inflected`, a word stands for its base forms too, as in NLTK. Otherwise it must be a lemma as it is."""

    def __init__(self, folder: Path = Path("/usr/share/wordnet"), inflected: bool = True) -> None:
        self._synsets: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._irregular: dict[tuple[str, str], list[str]] = {}
        self._opposites: set[tuple[str, str]] = set()
        self._inflected = inflected
        for part in _ENDINGS:
            self._read(folder, part)
        self._lemmas = cache(self._find_lemmas)

    def has(self, word: str) -> bool:
        return bool(self._lemmas(word))

    def same_lemma(self, a: str, b: str) -> bool:
        return not set(self._lemmas(a)).isdisjoint(self._lemmas(b))

    def share_synset(self, a: str, b: str) -> bool:
        return any(self._synsets[one] & self._synsets[other] for one in self._lemmas(a) for other in self._lemmas(b))

    def antonyms(self, a: str, b: str) -> bool:
        return any((one, other) in self._opposites for _, one in self._lemmas(a) for _, other in self._lemmas(b))

    def _find_lemmas(self, word: str) -> list[tuple[str, str]]:
        found = []
        for part, endings in _ENDINGS.items():
            forms = [word]
            if self._inflected:
                rules = (rule.split(":") for rule in endings.split())
                regular = [word.removesuffix(old) + new for old, new in rules if word.endswith(old)]
                forms += self._irregular.get((part, word), regular)
            found += [(part, form) for form in forms if (part, form) in self._synsets]
        return found

    def _read(self, folder: Path, part: str) -> None:
        members, pointers = {}, []
        for line in (folder / f"data.{part}").read_text(encoding="utf-8").splitlines():
            if not line.startswith(" "):  # the licence is indented
                offset, _, _, count, *rest = line.partition(" | ")[0].split()
                members[offset] = [word.lower().partition("(")[0] for word in rest[: 2 * int(count, 16) : 2]]
                pointers += [(offset, rest[at + 1], rest[at + 3]) for at, mark in enumerate(rest) if mark == "!"]
        for offset, words in members.items():
            for word in words:
                self._synsets[part, word].add(part + offset)
        for source, target, places in pointers:
            pair = members[source][int(places[:2], 16) - 1], members[target][int(places[2:], 16) - 1]
            self._opposites |= {pair, pair[::-1]}
        for line in (folder / f"{part}.exc").read_text(encoding="utf-8").splitlines():
            word, *bases = line.split()
            self._irregular[part, word] = bases
