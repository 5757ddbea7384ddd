import hashlib

import pytest

from tests.calls import refusal


def test_a_name_keeps_its_bytes_until_they_are_replaced_or_deleted(any_service):
    client, path, content = any_service.client, "/v1/datasets/My corpus é.txt", b"oak elm\n" * 1_500_000
    created = client.put(path, content=iter([content[:5], content[5:]]))
    assert created.status_code == 201
    assert (created.json()["size"], created.json()["sha256"]) == (len(content), hashlib.sha256(content).hexdigest())
    assert client.put(path, content=content).status_code == 200
    assert refusal(client.put(path, content=b"ash"), 409) == "dataset_exists"
    assert client.get(path).json() == created.json()
    assert client.put(f"{path}?replace=true", content=b"ash").json()["size"] == 3
    assert client.delete(path).status_code == 204
    assert refusal(client.get(path), 404) == refusal(client.delete(path), 404) == "unknown_dataset"
    assert all(file.stat().st_size != len(content) for file in any_service.data_dir.glob("blobs/*/datasets/*/*"))


def test_pages_cover_every_dataset_once(any_service):
    uploaded = {any_service.upload(f"page-{letter}", "oak") for letter in "aBcD"}
    names, cursor = [], ""
    while cursor is not None:
        page = any_service.client.get("/v1/datasets", params={"limit": 3, "cursor": cursor}).json()
        names, cursor = names + [dataset["name"] for dataset in page["data"]], page["next"]
    assert uploaded <= set(names) and len(names) == len(set(names))


@pytest.mark.parametrize(
    ("name", "body", "code"),
    [
        ("empty.txt", {"content": b""}, "empty_upload"),
        ("form.txt", {"files": {"file": b"oak"}}, "form_upload"),
        *[(name, {"content": b"oak"}, "invalid_name") for name in ("", "a%00b", "a%0Ab", "%2E%2E", "%FF", "x" * 256)],
    ],
)
def test_bad_uploads_are_refused(service, name, body, code):
    assert refusal(service.client.put(f"/v1/datasets/{name}", **body), 422) == code
