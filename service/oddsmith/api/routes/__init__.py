"""The routes of stored things and heavy work. Each handler is a few lines around one operation."""
