"""A zip that holds one table."""

import re
import zipfile
import zlib
from pathlib import PurePosixPath

from oddsmith.errors import InvalidInput
from oddsmith.limits import Limits
from oddsmith.schemas import Notice
from oddsmith.tables.formats.foreign import foreign_format
from oddsmith.tables.formats.payload import Payload, format_of, opened
from oddsmith.tables.table import check_expanded, quote, quote_all

_DOCUMENTS = {
    "xl/workbook.bin": "a binary Excel workbook (xlsb)",
    "META-INF/manifest.xml": "an OpenDocument file, such as ods",
    "word/document.xml": "a Word document",
    "ppt/presentation.xml": "a PowerPoint file",
    "Index/Document.iwa": "an Apple Numbers file",
}
"""Formats that are zips too, by a member that each has."""
_TABLE_SUFFIXES = {".xls", ".dta", ".sav", ".zsav", ".por", ".sas7bdat", ".xpt", ".data", ".dat", ".tab", ".txt"}
"""Besides those that name a format."""
_SYSTEM_FILE = re.compile(r"(?:^|/)(?:__MACOSX/|\.[^/.]|~\$|Thumbs\.db$|desktop\.ini$)")
_DOCUMENTATION = re.compile(r"(?i)^read_?me|^(?:licen[cs]e|codebook)\b|\.(?:names|md|pdf|docx?|html?|sas7bcat)$")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, ValueError)
_ENCRYPTED = 1


def unzip(payload: Payload, limits: Limits) -> tuple[Payload, list[Notice]] | None:
    """The table in the zip, and a warning of any other files. None if the zip is itself an xlsx workbook."""
    try:
        with opened(payload.content) as file, zipfile.ZipFile(file) as archive:
            names = archive.namelist()
            if any(name.replace("\\", "/").lower() == "xl/workbook.xml" for name in names):
                return None
            for member in _DOCUMENTS.keys() & names:
                raise foreign_format(_DOCUMENTS[member], "Save its table as xlsx or CSV.")
            files = [name for name in names if not name.endswith("/") and not _SYSTEM_FILE.search(name)]
            table = _only_table(files)
            catalogs = [name for name in files if name.lower().endswith(".sas7bcat")]
            catalog = catalogs[0] if len(catalogs) == 1 and table.lower().endswith(".sas7bdat") else None
            member_payload = Payload(
                extract(archive, table, limits),
                format_of(None, table),
                payload.charset,
                catalog=None if catalog is None else extract(archive, catalog, limits),
            )
    except _DAMAGE:
        detail = "The file is a zip or an xlsx workbook, and is damaged or cut short. Send it again."
        raise InvalidInput("unreadable_table", detail) from None
    others = [name for name in files if name not in (table, catalog)]
    message = f"The zip's {quote(table)} is read, and not {quote_all(others)}."
    return member_payload, [Notice(code="other_files", message=message)] if others else []


def _only_table(files: list[str]) -> str:
    candidates = [name for name in files if not _DOCUMENTATION.search(PurePosixPath(name).name)]
    by_suffix = [name for name in candidates if format_of(None, name) or _suffix(name) in _TABLE_SUFFIXES]
    for tables in (files, candidates, by_suffix):
        if len(tables) == 1:
            return tables[0]
    holds = quote_all(by_suffix or files, 10) or "no file"
    raise InvalidInput("unreadable_table", f"The zip holds {holds}. Send one table, by itself or in a zip of its own.")


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def extract(archive: zipfile.ZipFile, name: str, limits: Limits) -> bytes:
    member = archive.getinfo(name)
    check_expanded(member.file_size, limits)
    if member.flag_bits & _ENCRYPTED:
        raise InvalidInput("unreadable_table", "The zip has a password. Send the table without one.")
    # zipfile expands the other methods with no bound, whatever size the member states.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        method = zipfile.compressor_names.get(member.compress_type, "an unknown method")  # type: ignore[attr-defined]
        raise foreign_format(f"a zip that is compressed with {method}", "Unpack it, or zip it with Deflate.")
    with archive.open(member) as file:
        return file.read(member.file_size + 1)
