from concurrent.futures import ThreadPoolExecutor

import pytest

from shoprec.config.secrets import SECRETS_PATH, delete_secret, get_or_create_secret, get_secret, set_secret
from shoprec.errors import ShoprecError


def test_secret_is_stored_for_its_owner_alone(tmp_path):
    assert get_secret(tmp_path, "STORE_KEY") == ""
    set_secret(tmp_path, "STORE_KEY", " ck_1:cs_2\n")
    assert get_secret(tmp_path, "STORE_KEY") == "ck_1:cs_2"
    assert (tmp_path / SECRETS_PATH).stat().st_mode & 0o777 == 0o600
    delete_secret(tmp_path, "STORE_KEY")
    assert get_secret(tmp_path, "STORE_KEY") == ""


def test_environment_variable_takes_precedence(tmp_path, monkeypatch):
    set_secret(tmp_path, "STORE_KEY", "stored")
    monkeypatch.setenv("STORE_KEY", "exported")
    assert get_secret(tmp_path, "STORE_KEY") == "exported"
    with pytest.raises(ShoprecError, match="STORE_KEY overrides"):
        set_secret(tmp_path, "STORE_KEY", "new")


def test_concurrent_callers_generate_one_value(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(get_or_create_secret, [tmp_path] * 8, ["SIGNING_KEY"] * 8))) == 1


def test_damaged_file_is_reported_and_kept(tmp_path):
    set_secret(tmp_path, "STORE_KEY", "stored")
    (tmp_path / SECRETS_PATH).write_text("[1]")
    with pytest.raises(ShoprecError, match="not a JSON object"):
        set_secret(tmp_path, "OTHER_KEY", "new")
    assert (tmp_path / SECRETS_PATH).read_text() == "[1]"
