"""What a notebook shows, from a real kernel."""

import pytest

from tests.calls import CORPUS

HOSTILE = "<img/src=x/onerror=alert(1)>$x$"


def test_a_key_stays_text_in_a_table(client):
    model = client.import_vectors("client-html", f"oak 1 0\n{HOSTILE} 1 1\n".encode(), format="text")
    html = model.neighbors("oak")._repr_html_()
    assert ("<img" in html, "&lt;img" in html, "0.7071" in html) == (False, True, True)


@pytest.mark.slow
def test_a_notebook_gets_a_bar_and_tables(service, tmp_path):
    manager, kernel = pytest.importorskip("jupyter_client.manager").start_new_kernel(cwd=str(tmp_path))
    (tmp_path / "client-notebook.txt").write_text(CORPUS)

    def shown(code):
        messages = []
        reply = kernel.execute_interactive(code, output_hook=messages.append, timeout=300)
        assert reply["content"]["status"] == "ok", reply["content"]
        return [html for message in messages if (html := message["content"].get("data", {}).get("text/html"))]

    try:
        shown(f"import embedloom; client = embedloom.Client({service.url!r})")
        *bars, table = shown("model = client.train('client-notebook', 'client-notebook.txt', dim=16); model")
        assert all("<progress" in bar for bar in bars)
        assert "uploading" in bars[0]
        assert 'value="1.000"' in bars[-1]
        assert ("<table" in table, "client-notebook.txt" in table) == (True, True)
        assert ">succeeded</td>" in shown("model.job")[0]
        assert ">t0w" in shown("await embedloom.AsyncClient(client.url).model(model.ref).neighbors('t0w0')")[0]
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel(now=True)
