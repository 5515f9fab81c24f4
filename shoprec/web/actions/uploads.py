"""Uploading files, correcting how they are read, and importing them."""

from typing import Any

from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from shoprec.config.sources import Source
from shoprec.errors import UsageError
from shoprec.importer.preview import FORMATS_BY_KIND
from shoprec.messages import actions as messages
from shoprec.pipeline.ingest import build_source
from shoprec.services.tasks.processes import call_in_process
from shoprec.services.tasks.records import Step, Task
from shoprec.services.uploads import Upload, UploadedFile, UploadStore
from shoprec.web.actions.forms import ActionForm, ActionRouter, Form, redirect_with_notice, render_page
from shoprec.web.actions.tasks import start_task
from shoprec.web.dashboard.rendering import build_url
from shoprec.web.navigation import Notice

router = ActionRouter()


@router.add_action("/upload")
def receive_files(request: Request, form: Form) -> Response:
    if not (files := form.get_files("files")):
        raise UsageError(messages.NO_FILE())
    store = UploadStore(request.app.state.shop.folder)
    upload = store.create_upload((file.filename or "", file.file) for file in files)
    call_in_process(store.refresh_previews, upload)
    return RedirectResponse(build_url("upload", id=upload.upload_id), 303)


@router.get("/upload")
def show_preview(request: Request) -> Response:
    upload_id, store = request.query_params.get("id", ""), UploadStore(request.app.state.shop.folder)
    if task := _find_task(request, store, upload_id):
        return RedirectResponse(build_url("task", id=task.task_id), 303)
    upload = store.load_upload(upload_id)
    context = {
        "upload": upload,
        "fields_by_kind": {kind: list(file_format.columns) for kind, file_format in FORMATS_BY_KIND.items()},
        "only_catalog": _find_only_catalog(upload),
        "shorten_paths": store.shorten_paths,
    }
    return render_page(request, "upload", context)


@router.add_action("/import")
def submit_options(request: Request, form: Form) -> Response:
    """Save each file's options. Import only if the owner asks for it and has seen the preview of those options."""
    upload_id, store = form.get_text("upload"), UploadStore(request.app.state.shop.folder)
    if task := _find_task(request, store, upload_id):
        return RedirectResponse(build_url("task", id=task.task_id), 303)
    upload, command = store.load_upload(upload_id), form.get_text("command")
    for file in list(upload.files):
        if command == "discard" or form.get_text(f"{file.index}.omit"):
            upload.files.remove(file)
        elif (source := _read_options(form, file)) != file.source or (command == "preview" and file.has_error):
            file.source, file.preview = source, None
    store.save_upload(upload)
    if not upload.files:
        return redirect_with_notice(request, Notice([messages.UPLOAD_DISCARDED()]), "data")
    if command != "import" or any(file.preview is None for file in upload.files):
        call_in_process(store.refresh_previews, upload)
        return redirect_with_notice(request, Notice([messages.PREVIEW_UPDATED()]))
    if (catalog := _find_only_catalog(upload)) and form.get_text("complete"):
        catalog.source = catalog.source.model_copy(update={"complete": True})
        store.save_upload(upload)
    steps: list[Step] = ["import", "run"] if form.get_text("run") else ["import"]
    return start_task(request, Task(steps=steps, upload_id=upload_id))


def _find_task(request: Request, store: UploadStore, upload_id: str) -> Task | None:
    """Return the task that is importing the upload, or that has imported all of it."""
    tasks = request.app.state.tasks.store.list_tasks()
    task = next((task for task in tasks if upload_id and task.upload_id == upload_id), None)
    return task if task and (task.is_active or not store.has_upload(upload_id)) else None


def _find_only_catalog(upload: Upload) -> UploadedFile | None:
    """Return the file of products, unless there are several: each would then delist the products of the others."""
    catalogs = [file for file in upload.files if file.preview and file.preview.row_counts["product"]]
    return catalogs[0] if len(catalogs) == 1 else None


def _read_options(form: ActionForm, file: UploadedFile) -> Source:
    """Return the options in `form`. Only a choice that differs from the preview overrides the detection."""
    if (preview := file.preview) is None:
        return file.source
    options: dict[str, Any] = {
        name: form.get_text(f"{file.index}.{name}") or None for name in ("item", "dates", "encoding")
    }
    kind = form.get_text(f"{file.index}.kind") or preview.kind
    if kind != preview.kind:  # the other kind has other fields
        return build_source(files="*", kind=kind, **options)
    mapping = dict(file.source.map)
    for name in FORMATS_BY_KIND[preview.kind].columns if preview.kind else ():
        detected_column = preview.mapping.get(name, "")
        if (column := form.values.get(f"{file.index}.map.{name}", detected_column)) != detected_column:
            mapping[name] = column
    meanings = {status: form.get_text(f"{file.index}.status.{index}") for index, status in enumerate(preview.statuses)}
    return build_source(
        files="*",
        # For a file that matched no format, the kind is a guess, which asking for a new preview confirms.
        kind=kind if mapping or (preview.error and form.get_text("command") == "preview") else file.source.kind,
        map=mapping,
        statuses={status: meaning for status, meaning in meanings.items() if meaning},
        **options,
    )
