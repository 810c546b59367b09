"""Keeps sessions, and makes many more rows that it drops."""

import time


class BusyRow:
    pass


class ForgottenSession:
    def __init__(self, number):
        self.token = f"PASSWORD-{number:01000}"


kept = []
print("ready", flush=True)
for number in range(100000):
    rows = [BusyRow() for _ in range(10)]
    kept.append(ForgottenSession(number))
    time.sleep(0.005)
