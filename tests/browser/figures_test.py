#!/usr/bin/env python3
"""The report of a study: snippets, stability, effects and saved figures. Usage: figures_test.py INFOGEO"""

import csv
import json
import random
import struct
import time
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from page_test_case import PageTestCase, main

SUBJECTS = [
    "Rindfleischetikettierungsüberwachungsaufgabenübertragungsgesetz",
    "中华人民共和国国民经济和社会发展第十四个五年规划",
    "שלום",
    "<b>&amp;",
]
GROUPS = [*SUBJECTS, "a group whose name is a whole sentence of many words", "]]>\x01\u202e"]
GROUPS += [f"group {number}" for number in range(14)]
OPENINGS = [
    "</script><script>window.ran=1</script>",
    "<img src=x onerror=window.ran=1>",
    "שלום עולם",
    "<!--&lt;",
]
FIGURES = ["map", "words", "curve", "prevalence", "effects"]

# The texts that leave their figure or lie on another. A line's box is taller than its letters.
MISPLACED = """[...document.querySelectorAll("svg:not(svg svg)")].flatMap((svg) => {
  const frame = svg.getBoundingClientRect();
  const texts = [...svg.querySelectorAll("text")]
    .map((node) => [node.textContent, node.getBoundingClientRect()]);
  const leaves = (box) => box.left < frame.left - 1 || box.right > frame.right + 1 ||
    box.top < frame.top - 2 || box.bottom > frame.bottom + 2;
  const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 3 &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 4;
  const isMisplaced = ([, box]) => leaves(box) ||
    texts.some(([, other]) => other !== box && meet(box, other));
  return texts.filter(isMisplaced).map(([text]) => `${svg.id}: ${text}`);
})"""
OVERFLOWING = """[...document.querySelectorAll("html, section, figure, bdi, .label, blockquote, ol, ul")]
  .filter((node) => node.scrollWidth > node.clientWidth + 1).map((node) => node.outerHTML.slice(0, 80))"""


class Figures(PageTestCase):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        (cls.folder / "saved").mkdir()
        cls.browser.call(
            "Browser.setDownloadBehavior", behavior="allow", downloadPath=str(cls.folder / "saved")
        )
        # A group is mostly about one subject. The year 2020 has no documents.
        choose = random.Random(0).choices
        with (cls.folder / "in.jsonl").open("w") as file:
            for row in range(400):
                (subject,) = choose(range(4), [9 if i == row % 4 else 1 for i in range(4)])
                words = choose([f"{SUBJECTS[subject]}{i}" for i in range(25)], range(25, 0, -1), k=40)
                date = f"{2019 + 2 * (row // 200)}-{1 + row % 200 // 17:02}-15"
                values = {"group": GROUPS[row % 20], "date": date, "age": 18 + row % 61}
                print(json.dumps({"text": " ".join([OPENINGS[subject], *words]), **values}), file=file)
        columns = "--keep-column group --keep-column date --keep-column age"
        cls.infogeo(f"corpus import in.jsonl --tokens spaces --snippets {columns} -o c.h5")
        cls.infogeo("topics sweep c.h5 -o study --topics 2,4,8 --seeds 3 --test-documents 60")
        cls.infogeo(
            "topics report study/consensus.h5 c.h5 --snippets --by group --by date --by age -o r.html"
        )

    def select(self, name: str, text: str) -> None:
        place = self.browser.each(f"#{name} option").index(text)
        self.browser.each(
            f"#{name}", f"(node.selectedIndex = {place}, node.dispatchEvent(new Event('change')))"
        )

    def save(self, figure: str, kind: str) -> Path:
        self.browser.click(f"#save-{figure} .{kind}")
        deadline = time.monotonic() + 60
        while not (found := list((self.folder / "saved").glob(f"*.{kind}"))):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)
        return found[0].rename(self.folder / f"{figure}.{kind}")

    def expect_whole_labels(self) -> None:
        self.assertEqual(self.browser.evaluate(MISPLACED), [])
        self.assertEqual(self.browser.evaluate(OVERFLOWING), [])

    def test_snippets_stay_text_and_keep_their_direction(self) -> None:
        page = self.open(width=360)
        seen = set()
        for _ in page.each("#topics li"):
            quotes = page.each("blockquote", "[node.textContent, getComputedStyle(node).direction]")
            self.assertEqual(len(quotes), 10)
            for text, direction in quotes:
                (opening,) = [opening for opening in OPENINGS if text.startswith(opening)]
                self.assertEqual(direction, "rtl" if opening == "שלום עולם" else "ltr")
                seen.add(opening)
            self.assertEqual(page.each("img, b, blockquote :not(mark)"), [])
            page.click("#next")
        self.assertCountEqual(seen, OPENINGS)
        self.assertIsNone(page.evaluate("window.ran"))

    def test_no_label_is_cut_off_or_covered(self) -> None:
        for width in (320, 800, 1440):
            page = self.open(width=width)
            for view in (
                "group: all groups",
                "group=group 3",
                "date: trend",
                "date: all periods",
                "age: trend",
            ):
                self.select("effects-view", view)
                self.expect_whole_labels()
                letters = "".join(page.each("#effects text"))
                for subject in SUBJECTS[:2]:
                    self.assertIn(subject.lower(), letters.lower())
                page.click("#next")
            self.assertIn(SUBJECTS[1], "".join(page.each("#map text")))

    def test_two_hundred_topics_in_twenty_groups(self) -> None:
        self.infogeo("lda train c.h5 --topics 200 --sweeps 5 -o many.h5")
        self.infogeo("topics report many.h5 c.h5 --by group -o many.html")
        for width in (360, 1440):
            page = self.open("many.html", width=width)
            cells = page.each("#effects .row :is(.above, .below)", "node.width.baseVal.value")
            self.assertEqual(len(cells), 200 * 20)
            self.assertGreater(min(cells), 13)
            self.expect_whole_labels()
        self.select("effects-limit", "the 25 largest effects")
        self.assertEqual(len(set(page.each("#effects .row", "node.dataset.topic"))), 25)

    def test_effects_are_drawn_where_the_table_has_them(self) -> None:
        self.infogeo("topics effects study/consensus.h5 c.h5 --by group --by date --by age -o e.csv")
        with (self.folder / "e.csv").open() as file:
            rows = {row["topic"]: row for row in csv.DictReader(file) if row["term"] == "group=group 3"}
        page = self.open()
        self.select("effects-view", "group=group 3")
        # The scale, as a reader takes it from the ticks.
        ticks = page.each(
            "#effects > g > .quiet[text-anchor=middle] text", "[node.textContent, +node.getAttribute('x')]"
        )
        (first, left), (second, right) = [(float(text.replace("−", "-")) / 100, x) for text, x in ticks[1:3]]
        marks = """[node.closest(".row").dataset.topic, node.classList.contains("unclear"),
            node.firstChild.x1.baseVal.value, node.lastChild.cx.baseVal.value,
            node.firstChild.x2.baseVal.value]"""
        drawn = page.each("#effects .row .interval", marks)
        self.assertCountEqual([mark[0] for mark in drawn], rows)
        for topic, is_unclear, *pixels in drawn:
            interval = [float(rows[topic][end]) for end in ("lower", "estimate", "upper")]
            for x, value in zip(pixels, interval, strict=True):
                self.assertAlmostEqual(
                    first + (x - left) * (second - first) / (right - left), value, delta=1e-3
                )
            self.assertEqual(is_unclear, interval[0] <= 0 <= interval[2])

        topic = drawn[-1][0]
        page.click(f'#effects [data-topic="{topic}"]')
        self.assertEqual(self.chosen(), int(topic))
        self.assertRegex(page.each("#prevalence .title")[0], rf"^Topic {topic}\b")
        self.assertEqual(len(page.each("#prevalence .row .interval")), 20)
        self.select("prevalence-column", "date")
        self.assertEqual(len(page.each("#prevalence polyline")), 2)  # no line crosses the empty year

    def test_unstable_topics_are_marked_and_can_be_sorted(self) -> None:
        def unsettle(data: Any) -> None:
            for place, topic in enumerate(data["topics"]):
                topic["stability"] = {
                    "similarity": 0.1 + 0.1 * place,
                    "recurrence": 0.5,
                    "isStable": place > 0,
                }

        page = self.open_edited(unsettle)
        first = str(self.chosen())
        self.assertEqual(page.each("#topics li:has(.unstable) .number"), [first])
        self.assertEqual(page.each("#map [data-topic].unstable", "node.dataset.topic"), [first])
        self.assertRegex(page.each("#topic-stability")[0], "^Unstable.*50% .* 0.10")
        self.assertIn("1 topic of", page.each("#notices")[0])
        self.assertIn(f"†{first}", page.each("#effects text"))
        for measure in ("coherence", "exclusivity", "stability"):
            self.select("order", f"by {measure}")
            figures = [float(text.replace("−", "-")) for text in page.each("#topics .figure")]
            self.assertEqual(figures, sorted(figures, reverse=True))
        self.assertEqual(page.each("#topics .number")[-1], first)
        page.click("#previous")
        self.assertRegex(page.each("#topic-stability")[0], "^Stable")

    def test_the_sweeps_curves_mark_the_chosen_size(self) -> None:
        page = self.open()
        chosen = len(page.each("#topics li"))
        self.assertEqual(page.each("#curve polyline", "node.points.length"), [3, 3, 3])
        self.assertEqual(page.each("#curve .chosen"), [str(chosen)] * 3)
        dots = page.each("#curve .score circle", "node.getBoundingClientRect().toJSON()")
        line = page.each("#curve .choice", "node.getBoundingClientRect().x")[0]
        self.assertAlmostEqual(dots[[2, 4, 8].index(chosen)]["x"] + 3, line, delta=1)
        self.assertGreater(dots[0]["y"], dots[1]["y"])  # four subjects score better than two

    def test_a_sweep_of_one_size_and_figures_that_cannot_be_had(self) -> None:
        def thin(data: Any) -> None:
            point = {"topics": data["model"]["topics"], "score": -3, "shareStable": 1}
            data["sweep"]["points"] = [point | dict.fromkeys(["scoreError", "differenceError", "coherence"])]
            for column in data["effects"]["columns"]:
                del column["levels"][1:]

        page = self.open_edited(thin)
        self.select("effects-view", "date: all periods")
        self.assertEqual(page.each("#curve polyline", "node.points.length"), [1, 0, 1])
        self.assertNotIn("NaN", "".join(page.each("svg", "node.outerHTML")))
        self.expect_whole_labels()

    def test_saved_figures_stand_alone(self) -> None:
        self.open(width=360, scheme="dark")
        files = [self.save(figure, "svg") for figure in FIGURES]
        picture = self.save("effects", "png").read_bytes()
        for file in files:
            root = ElementTree.parse(file).getroot()
            self.assertEqual(root.tag, "{http://www.w3.org/2000/svg}svg")
            self.assertNotRegex(file.read_text(), r"<script|<style|class=|style=|href|var\(|url\(|NaN")
            page = self.open(file.name, scheme="dark")
            self.assertEqual(page.evaluate(MISPLACED), [])
            self.assertEqual(page.each(":root > rect", "getComputedStyle(node).fill"), ["rgb(255, 255, 255)"])
            greens = page.each("text", r"Number(getComputedStyle(node).fill.match(/\d+/g)[1])")
            self.assertGreater(len(greens), 4)
            self.assertLess(max(greens), 110)
            self.assertNotIn("rgb(0, 0, 0)", page.each("circle, rect", "getComputedStyle(node).fill"))
        self.assertIn(SUBJECTS[0], "".join(root.itertext()))
        self.assertEqual(picture[:4], b"\x89PNG")
        size = [int(root.attrib[side]) for side in ("width", "height")]
        self.assertEqual(struct.unpack(">II", picture[16:24]), (4 * size[0], 4 * size[1]))
        self.assertGreater(len(picture), size[0] * size[1] / 3)  # far more than a blank one takes


if __name__ == "__main__":
    main()
