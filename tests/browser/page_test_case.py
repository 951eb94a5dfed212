"""What the tests of the report's page share. Each is run as: SCRIPT INFOGEO [TEST...]"""

import json
import shutil
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

from chromium import Chromium

INFOGEO = Path(sys.argv[1]).resolve()
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or ""


class PageTestCase(unittest.TestCase):
    browser: Chromium
    folder: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        cls.browser = Chromium(CHROMIUM, cls.folder / "profile")
        cls.addClassCleanup(cls.browser.close)

    @classmethod
    def infogeo(cls, arguments: str) -> Any:
        command = [str(INFOGEO), *arguments.split(), "--json", "--quiet"]
        return json.loads(subprocess.run(command, cwd=cls.folder, check=True, stdout=subprocess.PIPE).stdout)

    def open(self, name: str = "r.html", **screen: Any) -> Chromium:
        self.expect_no_trouble()
        self.browser.open(self.folder / name, **screen)
        return self.browser

    def open_edited(self, edit: Callable[[Any], None], **screen: Any) -> Chromium:
        """Opens r.html with other data."""
        before, rest = (self.folder / "r.html").read_text().split('type="application/json">')
        text, after = rest.split("<", 1)
        data = json.loads(text)
        edit(data)
        text = json.dumps(data).replace("<", "\\u003c")
        (self.folder / "edited.html").write_text(f'{before}type="application/json">{text}<{after}')
        return self.open("edited.html", **screen)

    def expect_no_trouble(self) -> None:
        self.assertEqual(self.browser.events_of("Runtime.exceptionThrown", "Log.entryAdded"), [])
        addresses = [sent["request"]["url"] for sent in self.browser.events_of("Network.requestWillBeSent")]
        self.assertLessEqual(sum(not address.startswith("data:") for address in addresses), 1)
        self.assertNotRegex(self.browser.evaluate("document.body?.innerText ?? ''"), "NaN|undefined|Infinity")

    def tearDown(self) -> None:
        self.expect_no_trouble()

    def chosen(self) -> int:
        """The topic on which the heading, the list and the map agree."""
        number = self.browser.each("#topic-title")[0].removeprefix("Topic ")
        self.assertEqual(self.browser.each("#topics [aria-selected=true] .number"), [number])
        self.assertEqual(self.browser.each("#map circle.chosen", "node.dataset.topic"), [number])
        return int(number)


def main() -> None:
    if not CHROMIUM:
        print("Skipped: there is no chromium on the PATH")
        sys.exit(77)
    unittest.main(argv=[sys.argv[0], *sys.argv[2:]])
