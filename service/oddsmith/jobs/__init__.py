"""Running durable jobs. The table of jobs is their only state, so a job needs nothing that other requests do not."""
