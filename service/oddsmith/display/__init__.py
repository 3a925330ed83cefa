"""Answers as tables for people. Each is described once, as blocks of plain text, which terminals and pages lay out.

The answers' classes are imported only for their types, so that they can print themselves through this package.
"""
