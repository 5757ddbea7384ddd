"""What `start_from` keeps of a pretrained model, and what it gains on the corpus that it adapts to.

python -m benchmarks.adaptation MODEL --format model2vec

The settings of adapting were chosen on other corpora and test sets than these.
"""

import argparse
import json
from pathlib import Path

from benchmarks.service import running_service


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--format", default="model2vec")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    options = parser.parse_args()
    text, sets = options.data / "text", options.data / "eval"
    documents = map(json.loads, (text / "cisi-docs.jsonl").read_text(encoding="utf-8").splitlines())
    corpora = {
        "cisi": [" ".join(f"{one.get('title', '')} {one['text']}".split()) for one in documents],
        "reviews": [line.split("\t")[1] for line in (sets / "mr.tsv").read_text(encoding="utf-8").splitlines()],
    }
    with running_service() as service:

        def task(kind: str, **files: Path) -> dict[str, str]:
            return {"kind": kind} | {field: service.upload(path.name, path) for field, path in files.items()}

        tasks = {
            "WordSim353": task("similarity", dataset=sets / "wordsim353.tsv"),
            "analogies": task("analogy", dataset=sets / "google-analogies.txt"),
            "STS": task("sentence_similarity", dataset=text / "stsb-test.csv"),
            "reviews": task("classification", dataset=sets / "mr.tsv"),
            "CISI": task(
                "retrieval",
                dataset=text / "cisi-qrels.tsv",
                queries=text / "cisi-queries.jsonl",
                documents=text / "cisi-docs.jsonl",
            ),
        }

        def show(label: str, model: str) -> None:
            scores = service.result("evaluate", model=model, tasks=list(tasks.values()))["scores"]
            print(f"| {label} |", " | ".join(f"{score['score_on_all']:.3f}" for score in scores), "|", flush=True)

        print("| |", " | ".join(tasks), "|\n|---" + "|---" * len(tasks) + "|")
        service.api.import_vectors("pretrained", options.model, format=options.format)
        show("pretrained", "pretrained")
        for name, lines in corpora.items():
            service.train(name, "\n".join(lines), start_from="pretrained")
            show(f"adapted to {name}", name)


if __name__ == "__main__":
    main()
