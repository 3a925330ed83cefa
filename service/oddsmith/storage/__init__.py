"""SQL over SQLite or Postgres. Each function works inside the transaction that its caller opened."""
