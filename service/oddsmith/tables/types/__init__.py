"""Cells to values. Each type has `infer`, which only training calls, and `parse`, which follows a stored model."""
