"""Every example that needs no GPU runs. Blocks marked `py` need one."""

import doctest
import inspect
import re
from pathlib import Path

import pytest

import blas_ext as bx
import blas_ext.torch as bxt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|pycon)\n(.*?)^```", re.MULTILINE | re.DOTALL)

FUNCTIONS = [
    *(getattr(bx, name) for name in bx.__all__ if name.islower() and callable(getattr(bx, name))),
    *(value for name, value in vars(bx.row_major).items() if not name.startswith("_")),
    *(getattr(bxt, name) for name in bxt.__all__),
]


def run_doctest(text, name, namespace):
    examples = doctest.DocTestParser().get_doctest(text, namespace, name, None, 0)
    result = doctest.DocTestRunner().run(examples)
    assert result.attempted > 0 and result.failed == 0


@pytest.mark.skipif(not bx._core.has_sycl, reason="the examples use a SYCL device")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_a_page_runs_from_top_to_bottom(page):
    namespace = {}
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(code, namespace)
        else:
            run_doctest(code, page.name, namespace)


def test_the_example_of_usm_array_runs(sycl_device):
    run_doctest(bx.USMArray.__doc__, "USMArray", {})


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__qualname__)
def test_a_docstring_has_an_example_that_runs(function):
    run_doctest(function.__doc__, function.__qualname__, {})


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__qualname__)
def test_a_docstring_lists_its_parameters(function):
    section = inspect.getdoc(function).partition("Parameters\n----------\n")[2].partition("\n\n")[0]
    headings = [line.partition(" : ")[0] for line in section.splitlines() if line[0] != " "]
    listed = [name.lstrip("*") for heading in headings for name in heading.split(", ")]
    assert sorted(listed) == sorted(inspect.signature(function).parameters)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
