import re
from urllib.parse import urljoin


def test_the_page_and_all_that_it_loads_come_from_this_server_under_a_strict_policy(service):
    types = {"": "text/html", "js": "javascript", "css": "text/css", "svg": "image/svg"}
    seen, pending = set(), ["/"]
    while pending:
        seen.add(path := pending.pop())
        reply = service.client.get(path)
        assert reply.status_code == 200, path
        assert types[path.partition(".")[2]] in reply.headers["content-type"]
        policy = reply.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy
        named = re.findall(r'(?:from |src=|<link [^>]*href=)"([^"]+)"', reply.text)
        assert not [address for address in named if "//" in address]
        pending += {urljoin(path, address) for address in named} - seen
    assert "/console/charts/map.js" in seen


def test_a_missing_file_gets_the_error_object(service):
    assert service.client.get("/console/nothing.js").json()["error"]["code"] == "unknown_path"
