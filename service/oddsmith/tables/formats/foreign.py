"""Files that are no table that Oddsmith reads, told by how they begin so that the error can name them."""

import re

from oddsmith.errors import InvalidInput
from oddsmith.tables.formats.payload import Content, Signatures, first_bytes

_EXPORT = "Export its table as CSV or Parquet."
_UNPACK = "Unpack it, or compress the table with gzip or zip."
_COMMENT_BYTES = 1 << 16
_ARFF = re.compile(rb"(?:\xef\xbb\xbf)?(?:[ \t]*+(?:%[^\n]*+)?\r?\n)*+[ \t]*@relation\s", re.IGNORECASE)
_ONLY_TIMES = rb"(?:[ \t]+[0-9]{1,2}:[0-5][0-9])+[ \t]*\r?\n"
_PAIR = rb"[ \t]+(?:qid|[0-9]+):[+-]?[0-9.][0-9.eE+-]*"
_LIBSVM = rb"(?:#[^\n]*\n)*[+-]?[0-9][0-9.,]*+(?!%b)(?:%b)++[ \t]*(?:\r?\n|#|[0-9:+-]*$)" % (_ONLY_TIMES, _PAIR)
_STARTS: dict[bytes, tuple[str, str]] = {
    rb"%PDF-": ("a PDF", "Copy its table into a spreadsheet, and send that."),
    _LIBSVM: (
        "in libsvm's sparse format",
        "Write it as CSV or Parquet, with a column for each feature.",
    ),
    rb"RD[XA][23]\n|X\n\0\0\0": ("an R data file", "Write it with write.csv or arrow::write_parquet."),
    rb"BZh[1-9]1AY": ("compressed with bzip2, as some R data files are", _UNPACK),
    rb"\xfd7zXZ\0": ("compressed with xz, as some R data files are", _UNPACK),
    rb"\x28\xb5\x2f\xfd": ("compressed with Zstandard", _UNPACK),
    rb"7z\xbc\xaf": ("a 7z archive", _UNPACK),
    rb"Rar!\x1a": ("a RAR archive", _UNPACK),
    rb".{257}ustar[\0 ]": ("a tar archive", _UNPACK),
    rb"\x89HDF": ("an HDF5 file", _EXPORT),
    rb"MATLAB [57]\.": ("a MATLAB file", _EXPORT),
    rb"\x93NUMPY": ("a NumPy array", _EXPORT),
    rb"\x80[\x02-\x05]": ("a Python pickle, which is never loaded", _EXPORT),
    rb"SQLite format 3\0": ("a SQLite database", _EXPORT),
    rb"Obj\x01": ("an Avro file", _EXPORT),
    rb"ORC[\0-\x1f].*\0": ("an ORC file", _EXPORT),
    rb"PARE.*\0": ("encrypted Parquet", "Send it decrypted."),
    rb"\*\*COMPRESSED\*\*": ("a SAS CPORT file", "Save it with the XPORT engine, or as sas7bdat."),
    rb"\0{12}\xc2\xea\x81\x63": ("a SAS catalog of formats", "Send it in a zip with its sas7bdat file."),
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": ("a picture", "Send the table itself."),
    rb"\{\\rtf": ("an RTF document", _EXPORT),
    rb"(?:\xef\xbb\xbf)?\s*<(?i:!doctype html|html[\s>]|table[\s>]|meta\s)": ("an HTML page", _EXPORT),
    rb"(?:\xef\xbb\xbf)?\s*<\?xml": ("XML", _EXPORT),
    rb"version https://git-lfs": ("a Git LFS pointer, not the data", "Fetch the file with `git lfs pull`."),
    rb".*\0{6}": ("binary, in a format that is not known", _EXPORT),
}
_FOREIGN = Signatures(_STARTS)


def refuse_foreign(content: Content, start: bytes) -> None:
    """`start` is the content's first bytes."""
    if known := _FOREIGN.match(start):
        raise foreign_format(*known)
    if start.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in (b"%", b"@") and _ARFF.match(first_bytes(content, _COMMENT_BYTES)):
        raise foreign_format("in Weka's ARFF format", "Save it from Weka as CSV.")


def foreign_format(what: str, remedy: str) -> InvalidInput:
    return InvalidInput("unreadable_table", f"The file is {what}. Oddsmith does not read that. {remedy}")
