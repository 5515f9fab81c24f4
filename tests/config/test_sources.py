import pytest
from pydantic import ValidationError

from shoprec.config import format_validation_error
from shoprec.config.sources import Source

STORE_URL = "https://synthetic.myshopify.com"


def test_url_without_scheme_gets_the_default():
    assert Source(url=" shop.example/tea ").url == "https://shop.example/tea"
    assert Source(url="127.0.0.1:8000").url == "http://127.0.0.1:8000"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"url": "file:///pages"}, "not a web address"),
        ({"url": "https://shop.example:port"}, "Port"),
        ({"url": "https://ck_1:cs_secret@shop.example"}, "key_env"),
        ({"url": "https://shop.example", "key_env": "ck_1:cs_secret"}, "never the key itself"),
        ({"url": "http://shop.example", "key_env": "KEY"}, "only sent over https"),
        ({"url": "https://shop.example", "selectors": {"price": "p >"}}, "not a CSS selector"),
        ({"url": "https://shop.example", "selectors": {"review_text": "p"}}, "together with"),
        ({"url": "https://shop.example", "kind": "events"}, "kind belongs to a source with files"),
        ({"url": "https://shop.example", "signature_env": "SIGNATURE"}, "must be set together"),
        ({"url": "http://shop.example", "signature_env": "A", "signature_input_env": "B"}, "only sent over https"),
        ({"files": "*.csv", "encoding": "hex"}, "'hex' is not a text encoding"),
        ({"files": "*.csv", "max_pages": 5}, "max_pages belongs to a source with a url"),
        ({"url": STORE_URL, "client_id": "a"}, "either client_id with client_secret_env"),
        ({"url": STORE_URL, "client_secret_env": "A"}, "either client_id with client_secret_env"),
        ({"url": STORE_URL, "access_token_env": "shpat_cs_secret"}, "never the key itself"),
        ({"url": STORE_URL, "access_token_env": "A", "max_pages": 5}, "max_pages does not apply"),
        ({"url": "https://shop.example", "access_token_env": "A"}, "only sent to https://NAME.myshopify.com"),
        ({"url": f"{STORE_URL}.shop.example", "access_token_env": "A"}, "only sent to https://NAME.myshopify.com"),
        ({"files": "*.csv", "access_token_env": "A"}, "access_token_env belongs to a source with a url"),
    ],
)
def test_invalid_source_is_rejected_without_echoing_the_key(settings, message):
    with pytest.raises(ValidationError) as error:
        Source(**settings)
    assert message in format_validation_error(error.value)
    assert "cs_secret" not in format_validation_error(error.value)
