"""Fixtures for the system tests.

    def test_a_push_survives_a_crash(world):
        collector = world.collector(min_interval=0)
        collector.push("answer 42\\n")
        collector.kill()
        collector.start()
        assert collector.value("answer") == 42
"""

import pytest

from harness import World


def _world_in(folder):
    world = World(folder)
    yield world
    # pytest shows this only for a test that failed.
    for process in world.processes:
        if process.log_path.exists():
            print(f"--- {process.log_path}\n{process.log()[-4000:]}")
    world.close()


@pytest.fixture
def world(tmp_path):
    """Starts programs in the test's own folder, and ends them with the test."""
    yield from _world_in(tmp_path)


@pytest.fixture(scope="module")
def module_world(tmp_path_factory):
    """The same, for what the tests of one file share."""
    yield from _world_in(tmp_path_factory.mktemp("module"))


@pytest.fixture
def collector(world):
    """A collector with default flags."""
    return world.collector()
