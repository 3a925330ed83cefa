"""The use cases. They own transactions and caches, and know nothing of HTTP."""
