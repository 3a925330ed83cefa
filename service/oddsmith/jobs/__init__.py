"""Running durable jobs. Only `engine` imports DBOS."""
