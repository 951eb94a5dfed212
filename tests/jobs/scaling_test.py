#!/usr/bin/env python3
"""jobs/scaling.py against figures worked out by hand."""

import json
import subprocess
import sys
import tempfile
import unittest
import xml.dom.minidom
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "jobs/scaling.py"


class Scaling(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name, ranks, batch, rate, **more):
        figures = {
            **more,
            "items": "<documents>",
            "problem": {"batch": batch, "steps": 10},
            "items_per_second": rate,
            "reduced_bytes_per_step": 8_000_000,
            "compute_seconds": 0.07,
            "input_seconds": 0.01,
            "update_seconds": 0.01,
            "all_reduce_seconds": 0.01,
        }
        (self.folder / name).write_text(json.dumps({"ranks": ranks, "workloads": {"lda": figures}}))
        return self.folder / name

    def scaling(self, *arguments):
        return subprocess.run([sys.executable, SCRIPT, *arguments], capture_output=True, text=True)

    def test_prediction(self):
        # 8 ms of work for 1,000 items and 1 ms of update.
        # 4 ranks sum in 2 x 8 MB x (1/2 / 8 + 1/2 / 4 GB/s) + 4 hops.
        flags = [
            "--ranks",
            "1",
            "4",
            "--per-node=2",
            "--node-bandwidth=8",
            "--network-bandwidth=4",
            "--latency=1000",
        ]
        lines = self.scaling("predict", self.write("b.json", 2, 2000, 1), *flags).stdout.splitlines()
        self.assertEqual(lines[-2:], ["| 1 | 0.00 | 89% | 500 |", "| 4 | 7.00 | 50% | 16,000 |"])

    def test_prediction_for_sharded_topics(self):
        # Each of 4 owners gets 8 / 4 + 1 MB: one at 3 GB/s, and two at half of 6 GB/s. And 12 + 4 hops.
        traffic = {"scattered_bytes_per_step": 8_000_000, "broadcast_bytes_per_step": 1_000_000}
        flags = [
            "--ranks",
            "1",
            "4",
            "--per-node=2",
            "--node-bandwidth=3",
            "--network-bandwidth=6",
            "--latency=375",
        ]
        found = self.scaling("predict", self.write("b.json", 1, 1000, 1, **traffic), *flags)
        self.assertEqual(
            found.stdout.splitlines()[-2:], ["| 1 | 0.00 | 100% | 9.00 |", "| 4 | 9.00 | 50% | 18.00 |"]
        )
        refusal = self.scaling("predict", self.write("b.json", 2, 1000, 1, **traffic))
        self.assertIn("predict from one rank", refusal.stderr)

    def test_plot(self):
        for ranks, rate in ((1, 100), (2, 150), (16, 400)):
            self.write(f"strong-{ranks}.json", ranks, 64, rate)
        rows = [line.split() for line in self.scaling("plot", self.folder).stdout.splitlines()[1:4]]
        self.assertEqual(
            [(row[1], row[4], row[5]) for row in rows],
            [("1", "100%", "10%"), ("2", "75%", "10%"), ("16", "25%", "10%")],
        )
        points = xml.dom.minidom.parse(str(self.folder / "lda.svg")).getElementsByTagName("circle")
        heights = [float(point.getAttribute("cy")) for point in points]
        self.assertAlmostEqual((heights[0] - heights[1]) / (heights[0] - heights[2]), 0.585 / 2, places=2)

    def test_bad_input_is_named(self):
        self.assertIn("has no strong-N.json", self.scaling("plot", self.folder).stderr)
        (self.folder / "weak-1.json").write_text("{}")
        self.assertIn("weak-1.json is not the JSON", self.scaling("plot", self.folder).stderr)


if __name__ == "__main__":
    unittest.main()
