import base64
import json
import re
from dataclasses import replace
from html.parser import HTMLParser

import matplotlib
import numpy as np
import pytest

import c40face
from c40face.colours import stage_colours
from c40face.errors import UsageError
from c40face.run.figures import Figure, plotting
from c40face.run.report import Tab, write_report
from c40face.tables import Table, duration
from c40face.topology.board.reader import parse_board
from c40face.topology.machine import Machine
from c40face.topology.timeline import timeline_svg
from c40face.topology.trace import chrome_trace

NAME = '"><script>$\\nonsense$'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = [], [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for key, value in attributes if key in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def figure(kind="png"):
    with plotting(2, 1) as plot:
        plot.subplots().set_title(NAME + " 顔")
        return Figure.of(NAME, plot, kind)


def test_a_report_is_self_contained_private_and_keeps_names_as_text(tmp_path):
    board = parse_board(
        f"name = '{NAME}'\n[nodes]\n'{NAME}' = {{}}\nb = {{}}\n"
        f"[[links]]\nends = ['{NAME}:0', 'b:3']"
    )
    with Machine(board) as machine, machine.batch(), machine.stage(NAME):
        machine.send(machine.feed(np.zeros((1, 1000), np.float32)), 1)
        machine.work(0, 1, {"arithmetic": 10**6})
    path, timing, picture = tmp_path / "report.html", machine.timing(), figure()
    table = Table(NAME, [NAME], [[NAME]], NAME)
    head = {"answer": NAME, "numbers": {NAME: NAME}, "notes": [NAME], "figures": [picture]}
    write_report(path, NAME, timing=timing, tables=[table], tabs=[Tab(NAME)], **head)
    page = Page(path)
    assert page.tags.count("script") == 1 and page.tags.count("svg") == 2
    assert NAME in page.text and timing.verdict in page.text and "40.4 ms" in page.text
    assert all(re.match("#|data:", address) for address in page.addresses)
    assert base64.b64decode(page.addresses[-1].partition(",")[2]) == picture.image
    assert path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("timed", [False, True])
def test_a_report_of_nothing(timed, tmp_path):
    write_report(tmp_path / "r.html", "Empty", timing=Machine().timing() if timed else None)
    assert ("did no work" in Page(tmp_path / "r.html").text) == timed


def two_stages(setup_cycles=0):
    machine = Machine("chain:1")
    with machine.batch(setup=True), machine.stage("convolve"):
        machine.work(0, 0, {"arithmetic": setup_cycles})
    with machine.batch():
        for stage, cycles in {"convolve": 1000, "match": 3000}.items():
            with machine.stage(stage):
                machine.work(0, 0, {"arithmetic": cycles})
    return machine.timing()


def test_the_answer_leads_and_the_shares_of_the_probes_leave_set_up_out(tmp_path):
    timing = two_stages(setup_cycles=10**6)
    write_report(tmp_path / "r.html", "Title", answer="Take four.", timing=timing)
    text = " ".join(Page(tmp_path / "r.html").text.split())
    assert text.index("Take four.") < text.index(timing.verdict)
    assert re.search(r"Probes .*? convolve 25.0%match 75.0% Set-up .*? convolve 100.0%", text)
    assert f"{duration(timing.other_code.latency_seconds)} in compiled C" in text
    assert all(table.title in text for table in timing.tables())


def test_only_a_recognisers_stages_are_explained(tmp_path):
    timing = two_stages()
    for options in ({}, {"method": "jets"}):
        write_report(tmp_path / "r.html", "Title", timing=replace(timing, options=options))
        assert ("Gabor wavelets are applied" in Page(tmp_path / "r.html").text) == bool(options)


def test_a_run_with_no_probes_is_not_said_to_have_any(tmp_path):
    timing = c40face.emulate(lambda node: node.allreduce(node.rank), "ring:3").timing
    write_report(tmp_path / "r.html", "A program", timing=timing)
    page = Page(tmp_path / "r.html").text
    for text in (page, timeline_svg(timing), json.dumps(chrome_trace(timing))):
        assert "the whole run" in text
        assert not re.search(r"probe|\bface|galler", text, re.IGNORECASE)


def test_a_stage_keeps_its_colour_in_any_company_and_no_two_share_one():
    few, many = stage_colours(["match", "fft"]), stage_colours(["read", "fft", "match"])
    assert few.items() <= many.items()
    assert len(set(stage_colours(["match", *map(str, range(40))]).values())) == 41


def test_plotting_leaves_matplotlib_as_it_was():
    before = dict(matplotlib.rcParams.copy())
    assert figure("svg").kind == "svg"
    assert dict(matplotlib.rcParams.copy()) == before


def test_a_figure_is_not_saved_under_another_kinds_name(tmp_path):
    with pytest.raises(UsageError, match="is PNG"):
        figure().save(tmp_path / "plot.svg")
