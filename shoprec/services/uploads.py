"""Uploaded files, from their preview to their import. They hold personal data, so none is kept after that."""

import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from time import time
from typing import Any, BinaryIO

from pydantic import BaseModel, Field

from shoprec.config import load_settings
from shoprec.config.sources import Source
from shoprec.errors import NotFoundError, RefusedError
from shoprec.importer.preview import FilePreview, preview_file
from shoprec.messages.actions import UPLOAD_EXPIRED
from shoprec.pipeline.ingest import ImportSummary
from shoprec.services.erasure import UPLOAD_DIRECTORY_NAME
from shoprec.services.imports import import_files, update_unmatched_file
from shoprec.services.stored import RECORD_ID_PATTERN, StoredRecord, create_record_id

MANIFEST_NAME = "upload.json"
UPLOAD_LIFETIME_SECONDS = 86_400
MAX_NAME_BYTES = 200


class UploadedFile(BaseModel):
    """A file, the import options that its owner chose, and its preview under those options."""

    index: int
    name: str
    source: Source = Field(default_factory=lambda: Source(files="*"))
    preview: FilePreview | None = None

    @property
    def has_error(self) -> bool:
        return self.preview is None or self.preview.error is not None


class Upload(StoredRecord):
    """The files of one submission that have not been imported."""

    upload_id: str = Field(default_factory=create_record_id)
    files: list[UploadedFile] = Field(default_factory=list)


class UploadStore:
    """Keeps a shop's uploads in `data/uploads/`."""

    def __init__(self, shop_directory: Path) -> None:
        self.shop_directory = shop_directory
        self.directory = shop_directory.resolve() / "data" / UPLOAD_DIRECTORY_NAME

    def create_upload(self, files: Iterable[tuple[str, BinaryIO]]) -> Upload:
        """Store each file under the name that the browser gave it, since some formats take an item id from it."""
        self.directory.mkdir(0o700, parents=True, exist_ok=True)
        upload = Upload()
        for index, (name, content) in enumerate(files):
            path = save_file(self.directory / upload.upload_id / str(index), name, content)
            upload.files.append(UploadedFile(index=index, name=path.name))
        self.save_upload(upload)
        return upload

    def get_file_path(self, upload: Upload, file: UploadedFile) -> Path:
        return self.directory / upload.upload_id / str(file.index) / file.name

    def save_upload(self, upload: Upload) -> None:
        """Save `upload`, and delete the files that it no longer lists. One without files is deleted."""
        directory = self.directory / upload.upload_id
        if not upload.files:
            shutil.rmtree(directory, ignore_errors=True)
            return
        upload.write_file(directory / MANIFEST_NAME)
        for path in set(directory.glob("[0-9]*")) - {self.get_file_path(upload, file).parent for file in upload.files}:
            shutil.rmtree(path, ignore_errors=True)

    def has_upload(self, upload_id: str) -> bool:
        return (
            bool(re.fullmatch(RECORD_ID_PATTERN, upload_id)) and (self.directory / upload_id / MANIFEST_NAME).exists()
        )

    def load_upload(self, upload_id: str) -> Upload:
        if not self.has_upload(upload_id):
            raise NotFoundError(UPLOAD_EXPIRED())
        return Upload.read_file(self.directory / upload_id / MANIFEST_NAME)

    def shorten_paths(self, text: str) -> str:
        """Replace the path of each uploaded file in `text` with its name."""
        return re.sub(rf"{re.escape(str(self.directory))}\W{RECORD_ID_PATTERN}\W\d+\W", "", text)

    def list_uploads(self) -> list[Upload]:
        uploads = []
        for path in sorted(self.directory.glob("*"), reverse=True):
            with suppress(NotFoundError):
                uploads.append(self.load_upload(path.name))
        return uploads

    def delete_expired_uploads(self) -> None:
        for path in self.directory.glob("*"):
            with suppress(FileNotFoundError):
                if time() - path.stat().st_mtime > UPLOAD_LIFETIME_SECONDS:
                    shutil.rmtree(path)

    def refresh_previews(self, upload: Upload) -> None:
        """Preview each file of `upload` that has no preview, and save it."""
        timezone = load_settings(self.shop_directory).timezone
        for file in upload.files:
            file.preview = file.preview or preview_file(self.get_file_path(upload, file), file.source, timezone)
        self.save_upload(upload)

    def import_upload(self, upload_id: str) -> ImportSummary:
        """Import the files. A rejected one stays in the upload with its error, so that its options can be corrected."""
        upload, results = self.load_upload(upload_id), []
        groups: dict[str, list[UploadedFile]] = {}
        for file in upload.files:
            groups.setdefault(file.source.model_dump_json(), []).append(file)
        for files in groups.values():
            options: dict[str, Any] = files[0].source.model_dump(exclude_defaults=True, exclude={"files"})
            paths = [self.get_file_path(upload, file) for file in files]
            try:
                summary = import_files(self.shop_directory, paths, wait=True, **options)
            except RefusedError as error:
                summary = error.collected
            results += summary.loads
            for file, result in zip(files, summary.loads, strict=True):
                if not result.error:
                    upload.files.remove(file)
                elif file.preview:
                    file.preview.error = result.error
            self.save_upload(upload)
        update_unmatched_file(self.shop_directory, summary)
        return ImportSummary(results, summary.unmatched)


def save_file(directory: Path, name: str, content: BinaryIO) -> Path:
    """Write `content` into a new `directory`, under the last component of `name` without its unsafe characters."""
    name = re.sub(r'[\x00-\x1f\x7f-\x9f<>:"|?*]', "_", re.split(r"[/\\]", name)[-1])
    name = name.encode(errors="replace")[-MAX_NAME_BYTES:].decode(errors="ignore").strip(". ") or "upload"
    directory.mkdir(parents=True)
    with (directory / name).open("wb") as file:
        shutil.copyfileobj(content, file)
    return directory / name
