"""The manual is short, its examples run, and its links, options and names exist."""

import re
import runpy
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import c40face
from c40face.run.main import COMMANDS, cli
from support import ENVIRONMENT, PROGRAMS, python

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RESULTS = sorted(ROOT.glob("docs/results/*.md"))
PAGES = MANUAL + RESULTS
TEMPLATES = sorted(ROOT.glob("tests/benchmarks/templates/*.md"))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_manual_is_short_and_the_readme_lists_every_page():
    assert sum(len(page.read_text().split()) for page in MANUAL) <= 12_000
    readme = MANUAL[0].read_text()
    assert [page for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []


@pytest.mark.parametrize("template", TEMPLATES, ids=lambda template: template.name)
def test_a_page_of_results_has_the_words_of_its_template(template):
    parts = re.split(r"\$\w+", template.read_text())
    page = (ROOT / "docs/results" / template.name).read_text()
    assert re.fullmatch(".+?".join(map(re.escape, parts)), page, re.DOTALL)


def test_the_readmes_node_program_prints_what_it_shows(capsys):
    exec(blocks("README.md", "python")[0], names := {})
    command, shown = blocks("README.md", "console")[0].split("\n", 1)
    c40face.emulate(names["main"], command.split()[-1])
    assert capsys.readouterr().out == shown


@pytest.mark.parametrize("page", ["cycles.md", "own-method.md", "python.md"])
def test_the_python_examples_run(tmp_path, page):
    (script := tmp_path / "example.py").write_text("\n".join(blocks(f"docs/{page}", "python")))
    runpy.run_path(str(script))


def test_the_topology_file_in_the_manual_loads(tmp_path):
    (file := tmp_path / "mine.toml").write_text("\n".join(blocks("docs/boards.md", "toml")))
    assert len(c40face.load_board(file)) == 3


def test_the_notebook_runs_and_shows_tables_and_pictures(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", ENVIRONMENT["PATH"])
    notebook = nbformat.read(ROOT / "docs/examples/tour.ipynb", 4)
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
    assert all(tag in shown for tag in ("<table", "<svg", "<img"))


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_commands_in_the_manual_have_those_options():
    text = "\n".join(page.read_text() for page in PAGES).replace("\\\n", " ")
    calls = re.findall(rf"c40face ({'|'.join(COMMANDS)})\b([^\n`|]*)", text)
    assert {name for name, _ in calls} == set(COMMANDS)
    for name, words in calls:
        command = cli.get_command(None, name)
        commands = [command, *getattr(command, "commands", {}).values()]
        known = {flag for c in commands for option in c.params for flag in option.opts}
        assert set(re.findall(r"--[a-z-]+", words)) <= known | {"--help"}, (name, words)


@pytest.mark.parametrize("ranks", [0, 2])
def test_programs_that_follow_the_released_manual_run(tmp_path, ranks):
    python(PROGRAMS / "released.py", ranks=ranks, cwd=tmp_path)
    assert (tmp_path / "report.html").exists()


def test_the_manual_shows_all_public_names_and_no_others():
    texts = [path.read_text() for path in (*PAGES, *ROOT.glob("docs/examples/*.*"))]
    shown = set(re.findall(r"\bc40face\.(\w+)", "\n".join(texts)))
    assert all(re.search(rf"\b{name}\b", "\n".join(texts)) for name in c40face.__all__)
    assert shown <= set(c40face.__all__)
    assert all(getattr(c40face, name) for name in c40face.__all__)
