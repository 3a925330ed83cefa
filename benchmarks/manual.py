"""Putting measured tables into the manual."""

import re
from pathlib import Path


def write_section(page: Path, section: str, text: str) -> None:
    """Replace what stands between a section's two markers."""
    marked = re.compile(rf"(?<=<!-- {section} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    written, count = marked.subn(lambda _: text + "\n", page.read_text(), count=1)
    if count != 1:
        raise SystemExit(f"{page} has no section '{section}'")
    page.write_text(written)
