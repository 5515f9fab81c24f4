"""The files under integrations/, which a store installs."""

from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

PACKAGE_DIRECTORY = Path(__file__).parents[1]
PLUGIN_FILE_NAME = "shoprec.zip"
PLUGIN_SLUG = "shoprec"


def get_integration_directory(platform: str) -> Path:
    """Return a platform's directory, which a wheel has inside the package and a checkout has beside it."""
    packaged_directory = PACKAGE_DIRECTORY / "integrations" / platform
    return packaged_directory if packaged_directory.is_dir() else PACKAGE_DIRECTORY.parent / "integrations" / platform


def build_plugin_zip() -> bytes:
    """Return the WordPress plugin, with its translations compiled and the strip script, which it uses for tracking."""
    directory, archive_bytes = get_integration_directory("wordpress"), BytesIO()
    with ZipFile(archive_bytes, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.write(PACKAGE_DIRECTORY / "web" / "static" / "strip.js", f"{PLUGIN_SLUG}/assets/strip.js")
        for path in sorted(filter(Path.is_file, directory.rglob("*"))):
            name = f"{PLUGIN_SLUG}/{path.relative_to(directory).as_posix()}"
            archive.write(path, name)
            if path.suffix == ".po":
                archive.writestr(name.removesuffix(".po") + ".mo", _compile_catalog(path))
    return archive_bytes.getvalue()


def _compile_catalog(path: Path) -> bytes:
    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po

    compiled = BytesIO()
    with path.open("rb") as po_file:
        write_mo(compiled, read_po(po_file, abort_invalid=True))
    return compiled.getvalue()
