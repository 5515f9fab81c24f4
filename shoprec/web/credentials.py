"""The owner's credentials: the access token, login link codes and dashboard sessions."""

import hmac
import os
import re
import secrets
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from time import time

from shoprec.errors import ShoprecError

TOKEN_VARIABLE = "SHOPREC_TOKEN"
MIN_TOKEN_LENGTH = 16
SESSION_LIFETIME_SECONDS = 30 * 86_400
LOGIN_CODE_LIFETIME_SECONDS = 15 * 60


class Credentials:
    """Issues and verifies credentials. The token is `configured_token`, or else a generated one in `data_directory`."""

    def __init__(self, data_directory: Path, configured_token: str = "") -> None:
        token_path = data_directory / "token"
        self.is_token_generated = not configured_token
        self.token = configured_token or _get_or_create_token(token_path)
        if not re.fullmatch(rf"[!-~]{{{MIN_TOKEN_LENGTH},}}", self.token):
            source, remedy = (f"${TOKEN_VARIABLE}", "Unset") if configured_token else (token_path, "Delete")
            raise ShoprecError(
                f"{source} must have at least {MIN_TOKEN_LENGTH} ASCII characters and no spaces."
                f" {remedy} it, and shoprec generates a token."
            )
        self._revocation_directory = data_directory / "logouts"  # one empty file per revoked session id
        self._login_code_expiry: dict[str, float] = {}

    @classmethod
    def from_environment(cls, data_directory: Path) -> "Credentials":
        return cls(data_directory, os.environ.get(TOKEN_VARIABLE, "").strip())

    def is_valid_token(self, candidate: str) -> bool:
        """Compare `candidate` with the token in constant time."""
        return hmac.compare_digest(candidate.strip().encode(), self.token.encode())

    def create_login_code(self) -> str:
        """Return a single-use, short-lived code for a login link, since browser history and logs retain URLs."""
        code = secrets.token_urlsafe(16)
        self._login_code_expiry[code] = time() + LOGIN_CODE_LIFETIME_SECONDS
        return code

    def redeem_login_code(self, code: str) -> bool:
        """Invalidate `code`, and return whether it was valid."""
        return self._login_code_expiry.pop(code, 0) > time()

    def create_session(self) -> str:
        """Return a session cookie value. It is signed with the token, so a new token invalidates it."""
        session_id = f"{int(time()) + SESSION_LIFETIME_SECONDS}-{secrets.token_hex(8)}"
        return f"{session_id}.{self._sign_text(session_id)}"

    def is_valid_session(self, cookie: str) -> bool:
        session_id, _, signature = cookie.partition(".")
        return (
            hmac.compare_digest(signature.encode(), self._sign_text(session_id).encode())
            and not _is_expired(session_id)
            and not (self._revocation_directory / session_id).exists()
        )

    def revoke_session(self, cookie: str) -> None:
        """Reject `cookie` from now on, in every server process, and delete the revocations that have expired."""
        if self.is_valid_session(cookie):
            self._revocation_directory.mkdir(parents=True, exist_ok=True)
            (self._revocation_directory / cookie.partition(".")[0]).touch()
            for path in self._revocation_directory.glob("[0-9]*-*"):
                if _is_expired(path.name):
                    path.unlink(missing_ok=True)

    def compute_csrf_token(self, cookie: str) -> str:
        """Return the value that the forms of the session `cookie` must send back."""
        return self._sign_text(f"csrf.{cookie}")  # a session id has no dot, so this never signs one

    def _sign_text(self, text: str) -> str:
        return hmac.digest(self.token.encode(), text.encode(), "sha256").hex()


def _is_expired(session_id: str) -> bool:
    return int(session_id.partition("-")[0]) <= time()


def _get_or_create_token(path: Path) -> str:
    """Read the token in `path`. A new file has mode 0600, and the hard link makes concurrent callers agree on one."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=path.parent, buffering=0) as file, suppress(FileExistsError):
            file.write(f"{secrets.token_hex(24)}\n".encode())
            os.fsync(file.fileno())
            path.hardlink_to(file.name)
    elif path.stat().st_mode & 0o077:  # copying a shop's directory can reset the mode
        path.chmod(0o600)
    return path.read_text("utf-8", "replace").strip()
