"""Small stand-ins for the files that the docs on search name."""

import json

from tests.library import as_csv, clicks, documents, messages, subject
from tests.pieces import folder, zipped


def write_all(root):
    texts = documents(5)
    rows = [(key, text[:30], subject(key), text) for key, text in texts.items()]
    log = [
        (f"2026-01-{1 + at % 28:02}", text, key if at % 5 else "") for at, (text, key) in enumerate(clicks(texts, 300))
    ]
    contents = {
        "articles.csv": as_csv("id,title,section,body", rows),
        "searches.csv": as_csv("day,query,clicked", log),
        "searches-later.csv": as_csv("query,clicked", clicks(texts, 50, seed=1)),
        "tickets.csv": as_csv("message,team", messages(300)),
        "questions.jsonl": "\n".join(json.dumps({"_id": key, "text": text[:40]}) for key, text in texts.items()),
        "answers.tsv": "\n".join(["query-id\tcorpus-id\tscore", *(f"{key}\t{key}\t1" for key in texts)]),
        **{f"handbook/{subject(key)}/{key}.md": f"# {key}\n\n{text}\n" for key, text in texts.items()},
    }
    for name, content in contents.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content, encoding="utf-8")
    (root / "potion.zip").write_bytes(zipped(folder()))
