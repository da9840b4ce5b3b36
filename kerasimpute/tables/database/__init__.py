"""Tables in SQL databases. No driver is imported until one is used.

A `connection` copies the rows to a `snapshot` on disk, which is read as any other source is. The
filled rows then replace another table in one transaction, or go to a file.
"""
