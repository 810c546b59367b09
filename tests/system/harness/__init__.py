"""Starts the real programs on loopback and talks to them. conftest.py holds the fixtures."""

from .client import Client, Reply, now_ms, request
from .paths import ROOT, program, require, shared
from .process import Process, free_port, run, wait_for
from .remote_write import STALE, encode_remote_write
from .text import parse_text, sample_line
from .world import Collector, Server, World

__all__ = [
    "ROOT", "STALE", "Client", "Collector", "Process", "Reply", "Server", "World",
    "encode_remote_write", "free_port", "now_ms", "parse_text", "program", "request", "require",
    "run", "sample_line", "shared", "wait_for",
]
