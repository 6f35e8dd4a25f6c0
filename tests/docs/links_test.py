"""Every link between the pages, and every path of the project that a page or a source names, leads somewhere."""

import re
import unittest
from pathlib import Path

from pages import PAGES, ROOT

SOURCE_FOLDERS = [".ci", "bench", "cmake", "examples", "include", "packaging", "python", "src", "tests"]


def prose(page: Path) -> str:
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page: Path) -> set[str]:
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page: Path) -> list[str]:
    return [target for target in re.findall(r"\]\(([^)\s]+)\)", prose(page)) if "://" not in target]


def exists(page: Path, target: str) -> bool:
    path, _, anchor = target.partition("#")
    file = page.parent / path if path else page
    return file.exists() and (not anchor or anchor in anchors(file))


class Links(unittest.TestCase):
    maxDiff = None

    def assert_all_exist(self, found: list[tuple[Path, str, bool]]) -> None:
        self.assertTrue(found)
        self.assertEqual([f"{file.relative_to(ROOT)}: {target}" for file, target, there in found if not there], [])

    def test_links_and_anchors(self) -> None:
        self.assert_all_exist([(page, target, exists(page, target)) for page in PAGES for target in links(page)])

    def test_sources_that_pages_name(self) -> None:
        named = re.compile(rf"`((?:{'|'.join(SOURCE_FOLDERS)})/[\w./-]*)[` ]")
        foreign = {"python/test/executor_test.py"}  # MSCCL++'s
        paths = [(page, path) for page in PAGES for path in named.findall(prose(page)) if path not in foreign]
        self.assert_all_exist([(page, path, (ROOT / path).exists()) for page, path in paths])

    def test_pages_that_sources_name(self) -> None:
        files = [*ROOT.iterdir(), *(file for folder in SOURCE_FOLDERS for file in (ROOT / folder).rglob("*"))]
        named = re.compile(r"(?<![\w/])docs/[\w/-]+\.(?:md|svg)(?:#[\w-]+)?")
        texts = [(file, file.read_text(errors="replace")) for file in files if file.is_file() and file.suffix != ".pyc"]
        paths = [(file, path) for file, text in texts for path in named.findall(text)]
        self.assert_all_exist([(file, path, exists(ROOT / "README.md", path)) for file, path in paths])

    def test_the_index_lists_every_page(self) -> None:
        index = ROOT / "docs/README.md"
        listed = {index, *(index.parent / target.partition("#")[0] for target in links(index))}
        self.assertEqual([page for page in PAGES if index.parent in page.parents and page not in listed], [])
