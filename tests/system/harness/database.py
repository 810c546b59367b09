"""A database file as SQLite sees it."""

import sqlite3
from contextlib import closing


def execute(db, statement):
    """Runs and commits one statement, and returns its rows."""
    with closing(sqlite3.connect(db, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()
