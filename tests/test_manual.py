"""The API reference matches the code, and the manual's links lead somewhere."""

import importlib
import inspect
import re
from functools import reduce
from pathlib import Path

import pytest

import logicxai as lx

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SECTIONS = dict(
    re.findall(r"(?ms)^## (.+?)\n(.*?)(?=^## |\Z)", (ROOT / "docs" / "api.md").read_text("utf-8"))
)
FRONTS = ["Explainer", "SampleExplainer", "Argumentation"]
PACKAGES = [title for title in SECTIONS if title.startswith("logicxai")]


def names_in(text):
    return set(re.findall(r"`(\w+)", text))


def test_every_name_at_the_top_is_listed():
    listed = names_in("".join(text for title, text in SECTIONS.items() if title not in PACKAGES))
    assert set(dir(lx)) <= listed | {title.removeprefix("logicxai.") for title in PACKAGES}


@pytest.mark.parametrize("package", PACKAGES)
def test_every_name_of_a_package_is_listed(package):
    module = importlib.import_module(package)
    assert set(getattr(module, "__all__", None) or module._HOMES) <= names_in(SECTIONS[package])


@pytest.mark.parametrize("front", FRONTS)
def test_every_member_of_a_front_is_listed(front):
    public = {name for name in dir(getattr(lx, front)) if not name.startswith("_")}
    assert public - {"of"} <= names_in(SECTIONS[front])


@pytest.mark.parametrize("title", [*FRONTS, *PACKAGES[:3], "Features and symbolic models"])
def test_each_call_has_the_arguments_shown(title):
    home = importlib.import_module(title) if title in PACKAGES else getattr(lx, title, lx)
    calls = re.findall(r"`([\w.]+)\((.*?)\)`", SECTIONS[title])
    assert calls
    for name, arguments in calls:
        call = home if name == title else reduce(getattr, name.split("."), home)
        parameters = [it for it in inspect.signature(call).parameters.values() if it.name != "self"]
        actual = [it.name + "=" * (it.default is not it.empty) for it in parameters]
        shown = re.findall(r"\w+=?", arguments)
        assert shown == (actual[: len(shown)] if arguments.endswith("...") else actual), name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text("utf-8"))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.+)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings], file


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
