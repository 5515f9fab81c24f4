"""Named secrets, such as API keys. They are kept out of shoprec.toml, in a file that only its owner can read."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex

from filelock import FileLock

from shoprec.config.atomic import write_atomically
from shoprec.errors import ShoprecError

SECRETS_PATH = Path("data", "secrets.json")


def get_secret(shop_directory: Path, name: str) -> str:
    """Return the environment variable `name`, or else the stored secret, or else an empty string."""
    return os.environ.get(name, "").strip() or _read_secrets(shop_directory).get(name, "")


def get_or_create_secret(shop_directory: Path, name: str) -> str:
    """Return the secret `name`, and generate it if it is unset. Concurrent callers agree on one value."""
    if value := get_secret(shop_directory, name):
        return value
    with _edit_secrets(shop_directory) as secrets:
        return secrets.setdefault(name, token_hex(24))


def set_secret(shop_directory: Path, name: str, value: str) -> None:
    """Store `value`. Raise if the environment variable `name` would override it with another value."""
    value = value.strip()
    if os.environ.get(name, "").strip() not in ("", value):
        raise ShoprecError(f"The environment variable {name} overrides this secret. Change or unset the variable.")
    with _edit_secrets(shop_directory) as secrets:
        secrets[name] = value


def delete_secret(shop_directory: Path, name: str) -> None:
    with _edit_secrets(shop_directory) as secrets:
        secrets.pop(name, None)


def _read_secrets(shop_directory: Path) -> dict[str, str]:
    path = shop_directory / SECRETS_PATH
    try:
        if path.stat().st_mode & 0o077:  # copying a shop's directory can reset the mode
            path.chmod(0o600)
        return {name: value.strip() for name, value in json.loads(path.read_bytes()).items()}
    except FileNotFoundError:
        return {}
    except PermissionError:
        raise ShoprecError(f"Cannot read the secrets in {path}. Run as the file's owner.") from None
    except (ValueError, AttributeError):
        raise ShoprecError(f"{path} is not a JSON object of strings. Correct it, or delete it and reconnect.") from None


@contextmanager
def _edit_secrets(shop_directory: Path) -> Iterator[dict[str, str]]:
    path = shop_directory / SECRETS_PATH
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        secrets = _read_secrets(shop_directory)
        yield secrets
        with write_atomically(path, private=True) as temporary_path:
            temporary_path.write_text(json.dumps(secrets, indent=2) + "\n", encoding="ascii")
