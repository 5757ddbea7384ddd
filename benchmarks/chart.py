"""The README's chart, from a training table: python -m benchmarks.chart docs/benchmarks.md docs/speed.png"""

import argparse
import re
from collections import defaultdict
from pathlib import Path

from matplotlib.figure import Figure

_TITLES = {"skipgram": "Skip-gram", "cbow": "CBOW", "glove": "GloVe", "subwords": "Skip-gram with subwords"}
_ROW = re.compile(rf"^\| ({'|'.join(_TITLES)}) \| \**([\w ]+)\** \| ([\d.]+) \|", re.MULTILINE)  # variants have a comma


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("image", type=Path)
    given = parser.parse_args()
    cases: dict[str, dict[str, float]] = defaultdict(dict)
    for case, trainer, seconds in _ROW.findall(given.page.read_text(encoding="utf-8")):
        cases[case][trainer] = float(seconds)

    figure = Figure((8, 4.2), layout="constrained")
    panels = figure.subplots(len(cases), sharex=True, height_ratios=[len(times) for times in cases.values()])
    for panel, (case, times) in zip(panels, cases.items(), strict=True):
        colours = ["#3b5bdb" if trainer == "Embedloom" else "#adb5bd" for trainer in times]
        panel.bar_label(panel.barh(list(times), list(times.values()), color=colours), fmt="{:.1f} s", padding=4)
        panel.set_title(_TITLES[case], loc="left", fontsize=10, fontweight="bold")
        panel.spines[:].set_visible(False)
        panel.tick_params(length=0, labelbottom=False)
        panel.invert_yaxis()
    figure.savefig(given.image, dpi=130)


if __name__ == "__main__":
    main()
