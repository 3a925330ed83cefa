"""HTTP: routes, bodies, problems, keys and metrics."""
