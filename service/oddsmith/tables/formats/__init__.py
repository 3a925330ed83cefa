"""Bytes and frames to cells."""
