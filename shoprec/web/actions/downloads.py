"""Downloading an export, a backup or the unmatched products."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import make_archive
from tempfile import TemporaryDirectory

from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from shoprec.errors import UsageError
from shoprec.messages import actions as messages
from shoprec.services.erasure import DOWNLOAD_DIRECTORY_NAME
from shoprec.services.imports import get_unmatched_path
from shoprec.services.tasks.processes import call_in_process
from shoprec.services.uploads import save_file
from shoprec.web.actions.forms import MB, ActionRouter, Form

# The file name and the options of `shoprec export` for each choice.
EXPORTS: dict[str, tuple[str, dict[str, str]]] = {
    **{
        table: (f"{table}.csv", {"table": table})
        for table in ("recommendations", "similar_items", "bought_together", "popular_items", "item_grades")
    },
    "json": ("lists.json", {}),
    "sqlite": ("lists.db", {}),
    "woocommerce": ("woocommerce.csv", {"format": "woocommerce"}),
    "shopify": ("shoprec.json", {"format": "shopify"}),
}

router = ActionRouter()


@router.add_action("/export")
def download_export(request: Request, form: Form) -> Response:
    if (choice := form.get_text("export")) not in EXPORTS:
        raise UsageError(messages.INVALID_CHOICE())
    file_name, options = EXPORTS[choice]
    with _create_work_directory(request) as directory:
        path = directory / choice / file_name
        call_in_process(request.app.state.shop.export, path, **options)
        if len(list(path.parent.iterdir())) > 1:  # Shopify's export has a snippet too
            path = Path(make_archive(str(path.parent), "zip", path.parent))
        return _stream_file(path)


@router.add_action("/mail-merge")
def download_mail_merge(request: Request, form: Form) -> Response:
    """Match the lists with the addresses in the uploaded order exports, since the database has only their hashes."""
    if not (files := form.get_files("files")):
        raise UsageError(messages.NO_FILE())
    with _create_work_directory(request) as directory:
        order_paths = [
            save_file(directory / str(index), file.filename or "", file.file) for index, file in enumerate(files)
        ]
        call_in_process(request.app.state.shop.export, path := directory / "mail-merge.csv", orders=order_paths)
        return _stream_file(path)


@router.add_action("/backup")
def download_backup(request: Request) -> Response:
    with _create_work_directory(request) as directory:
        return _stream_file(call_in_process(request.app.state.shop.backup, directory / "shoprec-backup.db"))


@router.add_action("/unmatched")
def download_unmatched_items(request: Request) -> Response:
    return _stream_file(get_unmatched_path(request.app.state.shop.folder))


@contextmanager
def _create_work_directory(request: Request) -> Iterator[Path]:
    """Yield a private directory in the shop's, where `forget` finds what a killed server left."""
    parent = request.app.state.shop.database.with_name(DOWNLOAD_DIRECTORY_NAME)
    parent.mkdir(0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(dir=parent) as directory:
        yield Path(directory)


def _stream_file(path: Path) -> Response:
    """Open `path` now, so that it can be deleted while it is sent."""
    file = path.open("rb")

    def iterate_chunks() -> Iterator[bytes]:
        with file:
            while chunk := file.read(MB):
                yield chunk

    headers = {"content-disposition": f'attachment; filename="{path.name}"', "content-length": str(path.stat().st_size)}
    return StreamingResponse(iterate_chunks(), headers=headers, media_type="application/octet-stream")
