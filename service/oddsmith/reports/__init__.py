"""HTML pages. `documents` draws reports, and loads Matplotlib; `home` has the pages that need no plots."""
