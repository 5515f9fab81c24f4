import gzip
import ssl
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from shoprec.crawler.exceptions import ChallengeError
from tests.helpers.messages import assert_translated
from tests.helpers.mock_server import DROP, STALL, MockServer, Response, build_links, build_product_page, build_redirect


def test_each_error_is_reported_and_other_pages_are_kept(site, crawl_site):
    errors = {
        "/stalls": (STALL, "did not answer"),
        "/drops": (DROP, "connection was dropped"),
        "/breaks": (Response("", 500), "answered 500"),
        "/busy": (Response("", 429, {"Retry-After": "0"}), "answered 429"),
        "/forbids": (Response("", 403), "answered 403"),
        "/challenges": ("<title>Just a moment...</title>", "being human"),
        "/loops": (build_redirect("/loops"), "redirects without end"),
        "/swells": (
            Response(gzip.compress(b" " * 11 * 2**20), headers={"Content-Encoding": "gzip"}),
            "larger than 10 MB",
        ),
    }
    site.routes = {path: response for path, (response, _) in errors.items()} | {"/a": build_product_page("A1")}
    site.routes["/"] = build_links(*site.routes)
    result = crawl_site(timeout_seconds=1.5)
    assert not result.complete and result.products.keys() == {"A1"}
    for path, (_, cause) in errors.items():
        assert any(path in problem and cause in problem for problem in result.failures), path
    assert sum("was blocked" in problem for problem in result.failures) == 3
    for message in (*result.failures, *result.skipped):
        assert_translated(message)


@pytest.mark.parametrize(
    ("routes", "expected_problem", "expected_paths"),
    [
        ({"/robots.txt": Response("", 503)}, "robots.txt could not be read (it answered 503)", {"/robots.txt"}),
        ({"/robots.txt": "User-agent: *\nDisallow: /"}, "closed by robots.txt", {"/robots.txt"}),
        ({"/": Response("", 503, {"Retry-After": "86400"})}, "wait of 86,400 seconds", {"/robots.txt", "/"}),
        ({"/": "<h1>Welcome</h1>"}, "No product was found", None),
    ],
)
def test_empty_crawl_reports_its_cause(site, crawl_site, routes, expected_problem, expected_paths):
    site.routes = routes
    result = crawl_site()
    assert not result.complete and expected_problem in result.problem_text
    assert_translated(result.failures[0])
    assert expected_paths is None or {request.path for request in site.requests} == expected_paths


def test_unverified_certificate_is_rejected(crawl_site, tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=127.0.0.1")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    pem = serialization.Encoding.PEM
    (tmp_path / "shop.pem").write_bytes(
        builder.sign(key, hashes.SHA256()).public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "shop.pem")
    with MockServer(tls) as site:
        assert "certificate could not be verified" in crawl_site(url=site.url).problem_text
        assert not site.requests


def test_challenge_is_a_block_without_a_status():
    error = ChallengeError("it asks for proof of being human", "https://shop.example/")
    assert error.status == 0 and "was blocked" in error.format_message()
