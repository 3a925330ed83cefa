"""Checks of real server processes under crashes, outages, load and random requests."""
