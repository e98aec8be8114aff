import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from c40face.topology.board.drawing import board_svg
from c40face.topology.board.positions import positions
from c40face.topology.board.reader import parse_board
from c40face.topology.catalogue import load_board, presets

SHAPES = ["chain:1", "ring:2", "ring:40", "full:7", "torus:32x32", "mesh:3x3x3", "tree:15"]


@pytest.mark.parametrize("name", [*SHAPES, "hypercube:3", "hypercube:6", *presets()])
def test_every_node_and_link_is_drawn_apart(name):
    board = load_board(name)
    picture = ElementTree.fromstring(board_svg(board))
    assert len(picture.findall("{*}path")) == len(board.links)
    assert len(picture.findall("{*}g/{*}title")) == len(board)
    points = positions(board)
    apart = np.linalg.norm(points[:, None] - points, axis=2) + np.eye(len(board))
    assert apart.min() > 0.6


def test_a_file_that_is_wired_as_a_mesh_is_drawn_as_one():
    board = replace(load_board("mesh:2x3"), name="mine")
    assert positions(board).tolist() == [[x, y] for y in range(2) for x in range(3)]


@pytest.mark.parametrize(("name", "count"), [("torus:4x5", 9), ("mesh:4x5", 0), ("chain:20", 0)])
def test_only_links_with_a_node_in_their_way_are_bent(name, count):
    paths = ElementTree.fromstring(board_svg(load_board(name))).findall("{*}path")
    curves = np.array([re.findall(r"[-\d.]+", path.get("d")) for path in paths], float)
    start, bend, end = curves.reshape(-1, 3, 2).transpose(1, 0, 2)
    assert (abs((start + end) / 2 - bend).max(axis=1) > 1).sum() == count


def test_a_links_colour_depends_on_its_own_load_alone():
    def colours(*load):
        picture = ElementTree.fromstring(board_svg(load_board("chain:3"), load))
        paths = sorted(picture.findall("{*}path"), key=lambda path: path.get("data-link"))
        return [path.get("stroke") for path in paths]

    assert colours(1, 0) == ["#b2222c", "#c4cdd7"]
    assert colours(0.3, 0)[0] == colours(0.3, 0.9)[0] != "#b2222c"


@pytest.mark.parametrize("name", ["compact:100", "mesh:10x10", "torus:4x5x5", "tree:100"])
def test_a_hundred_nodes_are_all_named_and_none_hides_another(name):
    board = load_board(name)
    nodes = ElementTree.fromstring(board_svg(board)).findall("{*}g[@data-node]")
    assert [node.find("{*}text").text for node in nodes] == [node.name for node in board.nodes]
    points = np.array([node.get("transform")[10:-1].split() for node in nodes], float)
    size = [float(nodes[0].find("{*}rect").get(side)) for side in ("width", "height")]
    assert (abs(points[:, None] - points) < size).all(axis=2).sum() == len(board)


def test_names_stay_text_in_a_notebook():
    page = parse_board('name = "\\"><script>"\n[nodes]\n"<script>" = {}')._repr_html_()
    assert "<svg" in page and "<table" in page
    assert "<script" not in page
