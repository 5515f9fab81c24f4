import re
import signal
import subprocess
from datetime import timedelta

from shoprec.web.auth import AccessPolicy
from shoprec.web.credentials import Credentials
from shoprec.web.server import create_app
from tests.helpers.shops import build_argv, import_csv, run_command, wait_until
from tests.helpers.storefront import TOKEN, HttpClient, host_app


def test_serve_command_binds_loopback_logs_no_requests_and_exits_on_sigint(sample_shop, monkeypatch):
    monkeypatch.setenv("SHOPREC_TOKEN", TOKEN)
    headers = {"Authorization": f"Bearer {TOKEN}"}
    argv = build_argv(sample_shop, "serve", "--port", 0, "--no-schedule")
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as server:
        try:
            client = HttpClient(int(server.stdout.readline().split(b"http://127.0.0.1:")[1].partition(b"/")[0]))
            server.stdout.readline()
            response = client.send_request("/api/recommendations?user=u001@example.com", headers)
            assert (response.status, response.headers["cache-control"]) == (200, "no-store")
            assert client.send_request("/api/basket?item=new", headers).status == 200
            port_conflict = run_command(sample_shop, "serve", "--port", client.port)
            assert port_conflict.returncode == 1
            assert "--port" in port_conflict.stderr
            assert "Traceback" not in port_conflict.stderr
        finally:
            server.send_signal(signal.SIGINT)
        assert server.stdout.read() == b""
    assert server.returncode == 0


def test_login_link_works_once_and_token_command_prints_the_generated_token(mutable_shop, monkeypatch):
    monkeypatch.delenv("SHOPREC_TOKEN", raising=False)
    argv = build_argv(mutable_shop, "serve", "--port", 0)
    with subprocess.Popen(argv, stderr=subprocess.PIPE, text=True) as server:
        try:
            output = server.stderr.readline() + server.stderr.readline()
            port, login_path = re.search(r":(\d+)(/login\S+)", output).groups()
            client = HttpClient(int(port))
            cookie = {"Cookie": client.send_request(login_path).headers["set-cookie"].partition(";")[0]}
            assert client.send_request("/shoppers", cookie).status == 200
            assert "already used" in client.send_request(login_path).text
            assert client.send_request(login_path, cookie).headers["location"] == "./"

            token = run_command(mutable_shop, "token").stdout.strip()
            assert client.send_request("/shoppers", {"Authorization": f"Bearer {token}"}).status == 200
            assert token not in output
        finally:
            server.terminate()


def test_server_runs_the_schedule(shop, monkeypatch):
    monkeypatch.setattr("shoprec.scheduler.server.GRACE_PERIOD", timedelta(0))
    import_csv(shop, "user_id,item_id\nu1,A\nu1,B\n")
    access = AccessPolicy(Credentials(shop.database.parent), (), on_loopback=True)
    with host_app(create_app(shop, access, run_schedule=True)) as client:
        wait_until(lambda: client.send_request("/health").status == 200)
        assert shop.status().daemon
    assert not shop.status().daemon
