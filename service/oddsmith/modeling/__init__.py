"""Models, their evaluation and their decisions: a whole library that needs no server and no database."""
