// The parts of the pages that need no browser.

import assert from "node:assert/strict";
import { test } from "node:test";
import { bytes, duration, growth, inUnit, percent } from "../../web/lib/format.js";
import { oneOf, selector } from "../../web/lib/promql.js";

test("sizes are binary, to three digits, and never round up to 1,024 of a unit", () => {
  const cases = [
    [0, "0 B"],
    [1023, "1,023 B"],
    [1024, "1 KiB"],
    [1964 * 1024, "1.92 MiB"],
    [1024 ** 3 - 1, "1 GiB"],
    [-1536, "−1.5 KiB"],
    [null, "–"],
    [NaN, "NaN"],
    [Infinity, "Infinity"],
  ];
  assert.deepEqual(
    cases.map(([value]) => [value, bytes(value)]),
    cases,
  );
});

test("other units", () => {
  assert.deepEqual([59000, 100, 0.1].map(growth), ["+57.6 KiB/s", "+352 KiB/h", "+8.44 KiB/d"]);
  assert.deepEqual([0.25, 1, 59.9, 119, 5400, 6 * 3600 + 40 * 60 + 59, 2 * 86400 - 1].map(duration), [
    "250ms",
    "1s",
    "59s",
    "1m 59s",
    "1h 30m",
    "6h 40m",
    "1d 23h",
  ]);
  assert.equal(inUnit(0.987, "cores", 2), "99%");
  assert.equal(percent(0 / 0), "–");
});

test("names are quoted into queries", () => {
  assert.equal(
    selector("m", { host: 'a"} or x{\\', user: "", "k.8s": "\n" }),
    'm{host="a\\"} or x{\\\\", "k.8s"="\\n"}',
  );
  assert.equal(oneOf("program", ["c++", "a|b"]), 'program=~"c\\\\+\\\\+|a\\\\|b"');
});
