"""The links in the docs resolve, and so do the pages that other files name."""

import re
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / 'README.md', ROOT / 'CONTRIBUTING.md', *sorted(ROOT.glob('docs/**/*.md'))]
SOURCES = 'axvlm_ros benchmarks config examples interfaces launch systemd test tools'
SUFFIXES = {'.py', '.js', '.yaml', '.xml', '.sh', '.service', '.msg', '.srv', '.action'}


@cache
def prose(page):
    """The page without its code blocks, where `#` starts a comment."""
    return re.sub(r'^ *```.*?^ *```', '', page.read_text('utf-8'), flags=re.M | re.S)


def links(page):
    targets = re.findall(r'\]\(([^)\s]+)\)', prose(page))
    return [target for target in targets if '://' not in target]


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r'^#+ (.+)', prose(page), re.M)
    return {re.sub(r'[^\w -]', '', heading.lower()).replace(' ', '-') for heading in headings}


def file_of(target, page):
    name = target.partition('#')[0]
    return (page.parent / name).resolve() if name else page


def resolves(target, page):
    file, anchor = file_of(target, page), target.partition('#')[2]
    return file.exists() and (not anchor or anchor in anchors(file))


@pytest.mark.parametrize('page', PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_relative_link_resolves(page):
    assert [target for target in links(page) if not resolves(target, page)] == []


def test_the_readme_links_to_every_page():
    readme, *others = PAGES
    linked = {file_of(target, readme) for target in links(readme)}
    assert [page.name for page in others if page.resolve() not in linked] == []


def test_every_page_that_the_source_names_exists():
    named = [
        (str(file.relative_to(ROOT)), target)
        for folder in SOURCES.split()
        for file in (ROOT / folder).rglob('*')
        if file.suffix in SUFFIXES
        for target in re.findall(r'\bdocs/[\w/-]+\.md(?:#[\w-]+)?', file.read_text('utf-8'))
    ]
    assert named
    assert [(file, target) for file, target in named if not resolves(target, PAGES[0])] == []
