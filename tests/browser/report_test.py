#!/usr/bin/env python3
"""Uses the page of `topics report` as a reader would. Usage: report_test.py INFOGEO"""

import json
import math
import random
from typing import Any

from page_test_case import PageTestCase, main

ODD_TEXTS = [
    "</script><script>window.ran=1</script>",
    "<!--<script>",
    "<img src=x onerror=window.ran=1>",
    "&lt;b&gt;",
    "a\u2028b",
    "\u202eשלום",
    "__proto__",
    "constructor",
    '"DATA"',
    "back\\slash",
    "long" * 100,
]


class ReportPage(PageTestCase):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        # Three subjects with 30 words of their own each, and words that all of them use.
        choose = random.Random(0).choices
        with (cls.folder / "in.jsonl").open("w") as file:
            for row, subject in enumerate(["café", "ship", "star"] * 40):
                words = choose([f"{subject}{i}" for i in range(30)], range(30, 0, -1), k=40)
                words += choose(["common", "usual"], k=20)
                print(json.dumps({"title": f"On {subject} {row}", "text": " ".join(words)}), file=file)
        cls.infogeo("corpus import in.jsonl --tokens spaces -o c.h5")
        cls.infogeo("lda train c.h5 --topics 3 --batch 120 --kappa 0 --epochs 40 -o m.h5")
        cls.infogeo("topics report m.h5 c.h5 -o r.html")

    def test_every_position_of_the_slider_ranks_by_relevance(self) -> None:
        topics = self.infogeo("topics show m.h5 --top 1000")["topics"]
        given = [dict(zip(topic["words"], topic["probabilities"], strict=True)) for topic in topics]
        overall = {w: sum(t["share"] * p[w] for t, p in zip(topics, given, strict=True)) for w in given[0]}
        page = self.open()
        own = given[self.chosen()]
        page.each("#relevance", "node.focus()")
        page.press("Home")
        self.assertNotIn("common", page.each("#words bdi"))
        for step in range(21):
            r = step / 20
            score = {w: r * math.log(p) + (1 - r) * math.log(p / overall[w]) for w, p in own.items()}
            self.assertEqual(page.each("#relevance-value"), [f"{r:.2f}"])
            for word, best in zip(page.each("#words bdi"), sorted(score.values())[:-21:-1], strict=True):
                self.assertAlmostEqual(score[word], best, delta=1e-4)
            page.press("ArrowRight")
        self.assertIn("common", page.each("#words bdi")[:2])

    def test_search_leads_to_a_words_topic_and_its_documents(self) -> None:
        page = self.open()
        for typed, subject in [("SHIP1", "ship"), ("cafe1", "café"), ("tar1", "star")]:
            page.fill("#search", typed)
            self.assertEqual(page.each("#matches [aria-pressed=true]"), [f"{subject}1"])
            self.assertEqual(page.each("#word-topics .figure"), ["100%"])
            page.press("Enter")
            self.assertEqual(page.each("#map circle.found", "Number(node.dataset.topic)"), [self.chosen()])
            self.assertEqual(page.each("#words .found bdi"), [f"{subject}1"])
            self.assertEqual([title.split()[1] for title in page.each("#documents bdi")], [subject] * 10)
        page.fill("#search", "zebra")
        self.assertEqual(page.each("#search-status"), ["No word matches."])
        self.assertEqual(page.each("#map circle.found"), [])

    def test_topics_are_chosen_by_keyboard_and_on_the_map(self) -> None:
        page = self.open()
        order = page.each("#topics .number", "Number(node.textContent)")
        for _ in range(4):
            page.press("Tab")
        self.assertEqual(page.evaluate("document.activeElement.id"), "topics")
        for key, place in [("ArrowDown", 1), ("End", 2), ("ArrowDown", 2), ("Home", 0)]:
            page.press(key)
            self.assertEqual(self.chosen(), order[place])
        page.click(f'#map [data-topic="{order[2]}"]')
        page.click("#previous")
        self.assertEqual(self.chosen(), order[1])
        self.assertEqual(page.evaluate("location.hash"), f"#{order[1]}")

    def test_areas_follow_shares_and_zoom_spreads_the_map(self) -> None:
        self.infogeo("lda train c.h5 --topics 5 -o five.h5")
        self.infogeo("topics report five.h5 -o five.html")
        shares = sorted(topic["share"] for topic in self.infogeo("topics show five.h5")["topics"])
        page = self.open("five.html")
        radii = sorted(page.each("#map circle", "node.r.baseVal.value"))
        self.assertAlmostEqual((radii[2] / radii[4]) ** 2, shares[2] / shares[4], places=4)
        before = page.each("#map circle", "node.cx.baseVal.value")
        page.click("#zoom-in")
        after = page.each("#map circle", "node.cx.baseVal.value")
        self.assertAlmostEqual((max(after) - min(after)) / (max(before) - min(before)), 2, places=3)

    def test_words_and_titles_stay_text(self) -> None:
        (self.folder / "odd.txt").write_text("".join(f"{text}\n" for text in ODD_TEXTS))
        (self.folder / "odd.ldac").write_text(f"{len(ODD_TEXTS)} " + " ".join(f"{i}:1" for i in range(11)))
        self.infogeo("corpus import odd.ldac --vocabulary odd.txt -o odd.h5")
        model = "<b>\udcff.h5"  # not UTF-8
        self.infogeo(f"lda train odd.h5 --topics 1 -o {model}")
        titles = ODD_TEXTS[:8] + ODD_TEXTS[-2:]
        lines = [json.dumps({"title": title, "text": "constructor"}) for title in titles]
        (self.folder / "odd.jsonl").write_text("\n".join(lines))
        self.infogeo("corpus import odd.jsonl --vocabulary odd.txt -o titled.h5")
        self.infogeo(f"topics report {model} titled.h5 -o odd.html")

        page = self.open("odd.html", width=360)
        self.assertCountEqual(page.each("#words bdi"), ODD_TEXTS)
        self.assertEqual(page.each("#documents bdi"), titles)
        self.assertEqual(page.each("h1"), ["<b>\ufffd.h5"])
        for text in ODD_TEXTS:
            page.fill("#search", text)
            self.assertEqual(page.each("#matches [aria-pressed=true]"), [text])
            self.assertLessEqual(page.evaluate("document.documentElement.scrollWidth"), 360)
        self.assertIsNone(page.evaluate("window.ran"))
        self.assertEqual(page.each("img, b"), [])

    def test_the_page_says_what_is_missing(self) -> None:
        self.infogeo("lda train c.h5 --topics 1000 --steps 0 -o start.h5")
        self.infogeo("topics report start.h5 -o start.html")
        page = self.open("start.html")
        self.assertEqual(len(page.each("#map circle", "0")), 1000)
        self.assertRegex(
            " ".join(page.each(".notice")), "not been trained.*documents and coherence are missing"
        )
        self.assertEqual(page.each("#curve-hint"), ["The model records no training steps."])

    def test_a_heldout_curve_and_unused_topics_are_shown(self) -> None:
        def extend(data: Any) -> None:
            data["validation"]["points"] = [[20, -5], [40, -4.5]]
            data["model"]["topics"] = 10

        page = self.open_edited(extend)
        self.assertEqual(page.each("#curve polyline", "node.points.length"), [40, 2])
        self.assertIn("Held-out words, ending at −4.500", page.each("#curve text"))
        self.assertIn("7 unused topics", page.each("#notices")[0])

    def test_every_screen_and_theme(self) -> None:
        red = "Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])"
        for width in (320, 800, 1280):
            page = self.open(width=width, scheme="dark")
            self.assertLessEqual(page.evaluate("document.documentElement.scrollWidth"), width)
            self.assertLess(page.evaluate(red), 40)
        page.click("#theme")
        self.assertGreater(page.evaluate(red), 220)


if __name__ == "__main__":
    main()
