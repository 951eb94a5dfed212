import re
import subprocess
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]


def section(title, command, figure):
    results = f"<!-- results -->\n{figure}\nMeasured on paper.\n"
    return f"## {title}\n```sh\n{command}\n```\nMethod.\n{results}Remark.\n"


def test_only_what_was_measured_is_rewritten():
    others = section("Fails", "echo 3; false", "1") + section("Lacks", "echo data/none", "2")
    Path("docs").mkdir()
    page = Path("docs/page.md")
    page.write_text(section("Works", "expr 6 + 7", "0") + others)
    done = subprocess.run(
        [TOP / "bench/page.py", "--page", page], capture_output=True, text=True, check=False
    )
    assert done.returncode == 1
    assert re.findall("Not measured again: (.*)", done.stderr) == [
        "Fails: a command failed",
        "Lacks: data/none is missing",
    ]
    assert (
        re.sub(r"on \d+ cores.*", "on paper.", page.read_text())
        == section("Works", "expr 6 + 7", "\n13\n") + others
    )


def test_the_commands_of_the_page_exist():
    scripts = re.findall(r"^((?:bench|jobs)/\S+)", (TOP / "docs/performance.md").read_text(), re.MULTILINE)
    assert len(scripts) > 20
    assert [name for name in scripts if not (TOP / name).exists()] == []
