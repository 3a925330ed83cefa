"""A server's API, from Python."""

from oddsmith.client.client import Client

__all__ = ["Client"]
