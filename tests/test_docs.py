"""The manual's links lead somewhere, and its JSON is the JSON that scripts get."""

import json
import re
from pathlib import Path
from typing import get_args, get_type_hints, is_typeddict
from urllib.parse import unquote, urlsplit

import msgspec
import pytest
from markdown_it import MarkdownIt

from fleetview.public import types

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
SAMPLED = ["Status", "Turn", "Credential", "Event", "Explanation", "Worker", "Order"]


def tokens_of(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def links_in(page):
    for token in tokens_of(page):
        for child in token.children or ():
            if child.type == "link_open":
                yield child.attrs["href"]
            elif child.type == "image":
                yield child.attrs["src"]


def under_headings(page):
    """Each token, with the text of the last heading so far."""
    heading = None
    is_in_heading = False
    for token in tokens_of(page):
        if token.type in ("heading_open", "heading_close"):
            is_in_heading = token.type == "heading_open"
        elif is_in_heading:
            heading = "".join(child.content for child in token.children)
        yield heading, token


def anchors_in(page):
    """As GitHub makes them: in lower case, with hyphens for spaces, and without other punctuation."""
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading, _ in under_headings(page) if heading}


def leads_somewhere(page, link):
    address = urlsplit(link)
    if address.scheme:
        return True
    target = page.parent / unquote(address.path) if address.path else page
    if not target.exists():
        return False
    return not address.fragment or unquote(address.fragment) in anchors_in(target)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_and_anchor_resolves(page):
    assert [link for link in links_in(page) if not leads_somewhere(page, link)] == []


def test_the_readme_links_to_every_page():
    readme = ROOT / "README.md"
    linked = {ROOT / urlsplit(link).path for link in links_in(readme)}
    assert set(PAGES) - linked == {readme}


def undeclared_fields(value, kind):
    """The fields in a value, at any depth, that its type does not have."""
    if isinstance(value, list):
        return [name for item in value for name in undeclared_fields(item, kind)]
    if not isinstance(value, dict):
        return []
    while not is_typeddict(kind):
        kind = get_args(kind)[0]  # a list of objects, or an object that may be null
    declared = get_type_hints(kind)
    found = []
    for name, inner in value.items():
        if name in declared:
            found += undeclared_fields(inner, declared[name])
        else:
            found.append(f"{kind.__name__}.{name}")
    return found


@pytest.mark.parametrize("name", SAMPLED)
def test_each_sample_has_the_fields_of_its_type(name):
    tokens = under_headings(ROOT / "docs/json.md")
    [sample] = [json.loads(token.content) for heading, token in tokens if heading == name and token.info == "json"]
    kind = getattr(types, name)
    msgspec.convert(sample, kind)  # This raises for a field that is missing, or of the wrong type.
    assert undeclared_fields(sample, kind) == []


@pytest.mark.parametrize("name", [*SAMPLED, "Pane", "Subagent", "Dialog", "Source", "Host", "Digest", "Pruning"])
def test_the_reference_names_every_field(name):
    manual = (ROOT / "docs/scripting.md").read_text(encoding="utf-8")
    [row] = [line for line in manual.splitlines() if line.startswith(f"| {name} |")]
    assert [field for field in get_type_hints(getattr(types, name)) if f"`{field}`" not in row] == []
