"""The same sawtooth is a leak or not, by whether its falls are restarts."""

from harness import now_ms, wait_for


def test_the_count_of_starts_tells_restarts_from_collections(world):
    collector = world.collector(detect_interval="200ms", detect_after="5m")
    start = now_ms() - 600 * 60_000
    collector.push("".join(
        f'tidemark_program_{name}{{host="a",program="{program}"}} {value} {start + minute * 60_000}'
        "\n"
        for minute in range(601)
        for program, starts in [("collects", 0), ("restarts", minute // 170)]
        for name, value in [("anonymous_bytes", (10 + minute % 170) * 2**20),
                            ("starts_total", starts)]))

    findings = wait_for(lambda: collector.api("findings", match='{kind="leak"}'))
    notifying = [row["labels"]["program"] for row in findings if row["severity"] != "info"]
    assert notifying == ["restarts"]
