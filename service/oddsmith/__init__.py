"""Probabilistic classification, as a service and as a library."""
