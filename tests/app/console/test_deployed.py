"""The console on a server as it is deployed: with keys, behind a proxy, and not always there."""

import socket
import subprocess
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from benchmarks.service import running_service
from tests import services
from tests.app.console.steps import (
    ADMIN_KEY,
    CORPUS,
    choose_files,
    confirm,
    enter_key,
    expect_status,
    field,
    follow,
    open_afresh,
    press,
)

pytestmark = pytest.mark.browser


class TlsProxy(services.Server):
    """nginx, with a certificate of its own and its default buffering, and the server under a path."""

    def __init__(self, folder, upstream):
        super().__init__(folder)
        (self.port,) = services.free_ports(1)
        self.url = f"https://127.0.0.1:{self.port}/embedloom/"
        certify = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem"
        subprocess.run(certify.split(), cwd=folder, check=True, capture_output=True)
        folder.chmod(0o755)  # run as root, nginx gives its temporary folders to nobody
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid nginx.pid; events {{}}
            http {{
                access_log off; {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
                server {{
                    listen 127.0.0.1:{self.port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
                    location /embedloom/ {{ proxy_pass {upstream}/; client_max_body_size 2m; }}
                }}
            }}""")
        self.command = ["nginx", "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"]

    def answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@pytest.fixture(scope="module")
def deployed(postgres, s3):
    """A server on PostgreSQL and S3 that asks for keys, and its proxy."""
    settings = {"database_url": postgres.new_database(), "storage_url": s3.new_url(), "admin_key": ADMIN_KEY}
    with running_service(**settings) as server, services.running(TlsProxy, server.url) as proxy:
        yield server, proxy


@pytest.mark.services
def test_behind_a_tls_proxy_keys_are_checked_and_progress_streams(page, deployed):
    server, proxy = deployed
    reading = server.client.post("/v1/keys", json={"name": "reader", "scope": "read"}).json()["key"]
    page.goto(f"{proxy.url}#/datasets")
    enter_key(page, "wrong")
    expect(page.get_by_role("dialog")).to_contain_text("unknown or revoked")
    enter_key(page, reading)
    choose_files(page, {"proxied.txt": CORPUS * 5})
    expect(page.get_by_role("dialog")).to_contain_text("write scope")
    enter_key(page, "wrong")
    expect(page.get_by_role("dialog")).to_contain_text("unknown or revoked")
    enter_key(page, ADMIN_KEY)  # and the upload goes on by itself
    field(page, "Epochs").fill("10000")
    press(page, "Start training")
    for _ in range(2):
        curve = page.locator(".curve").get_attribute("points")
        expect(page.locator(".curve")).not_to_have_attribute("points", curve)
    expect(page.locator(".curl")).to_contain_text(f"{proxy.url}v1/jobs/")
    expect(page.locator(".curl")).to_contain_text("$EMBEDLOOM_API_KEY")
    assert ADMIN_KEY not in page.content()
    with proxy.outage():
        expect_status(page, "unknown")
    confirm(page, "Stop the job")
    follow(page, "Back to the form")
    field(page, "Epochs").fill("2")
    press(page, "Start training")
    follow(page, "Explore")
    follow(page.locator(".chips"), page.locator(".chips a").first.text_content())
    expect(page.locator(".ranking li")).to_have_count(30)
    press(page, "Forget key")
    expect(field(page, "API key")).to_be_visible()


@pytest.mark.services
def test_a_file_that_the_proxy_finds_too_large_is_said_to_be(page, deployed):
    page.goto(f"{deployed[1].url}#/datasets")
    enter_key(page, ADMIN_KEY)
    choose_files(page, {"large.txt": CORPUS * 20})
    expect(page.get_by_role("alert")).to_contain_text("proxy")


def test_the_list_of_jobs_says_when_the_server_is_gone_and_recovers(page, tmp_path):
    with running_service("--no-worker", data_dir=tmp_path) as server:
        server.submit("train", model="waiting", datasets=[server.upload("waiting.txt", CORPUS)])
        page.goto(f"{server.url}/#/jobs")
        expect(page.locator("td .badge")).to_have_text("queued")
    expect(page.get_by_role("note")).to_contain_text("The server cannot be reached")
    expect(page.locator("td .badge")).to_have_text("unknown")
    with running_service("--no-worker", "--port", str(urlsplit(server.url).port), data_dir=tmp_path):
        expect(page.locator("td .badge")).to_have_text("queued")
        expect(page.get_by_role("note")).to_have_count(0)


def test_no_message_gives_advice_on_calls(page, service, topics):
    for address in ("datasets/no-such.txt", "jobs/0123456789abcdef", "models/no-such", f"models/{topics}@9"):
        open_afresh(page, address)
        expect(page.get_by_role("alert")).to_contain_text(address.rpartition("/")[2].partition("@")[0])
        assert not {"`curl", "curl", "GET", "POST", "PUT"} & set(page.get_by_role("alert").text_content().split())
