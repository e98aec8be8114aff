import pickle

import networkx as nx
import numpy as np
import pytest

from c40face.errors import InputError, UsageError
from c40face.topology.board import Board
from c40face.topology.board.circuit import Link, Node
from c40face.topology.board.processors import ASSUMED, PROCESSORS
from c40face.topology.catalogue import default_board, load_board, presets, shaped

GRAPHS = {
    "chain:1": nx.path_graph(1),
    "chain:5": nx.path_graph(5),
    "ring:1": nx.path_graph(1),
    "ring:2": nx.path_graph(2),
    "ring:7": nx.cycle_graph(7),
    "mesh:2x3": nx.grid_2d_graph(2, 3),
    "mesh:1x4": nx.path_graph(4),
    "mesh:2x3x4": nx.grid_graph([2, 3, 4]),
    "torus:2x2": nx.cycle_graph(4),
    "torus:3x5": nx.grid_2d_graph(3, 5, periodic=True),
    "torus:3x3x3": nx.grid_graph([3, 3, 3], periodic=True),
    "hypercube:0": nx.path_graph(1),
    **{f"hypercube:{d}": nx.hypercube_graph(d) for d in range(1, 7)},
    **{f"full:{n}": nx.complete_graph(n) for n in range(1, 8)},
    **{f"tree:{n}": nx.full_rary_tree(2, n) for n in (1, 6, 15)},
}


def graph(board):
    wires = nx.empty_graph(len(board))
    wires.add_edges_from(link.nodes for link in board.links)
    return wires


def assert_legal(board):
    ends = [end for link in board.links for end in board.ends(link)]
    assert len(set(ends)) == len(ends)
    assert all(0 <= min(link.ports) <= 2 < max(link.ports) <= 5 for link in board.links)
    assert len(board.links) == graph(board).number_of_edges()


@pytest.mark.parametrize("name", GRAPHS)
def test_a_shape_is_its_graph_with_legal_ports(name):
    board = load_board(name)
    assert nx.vf2pp_is_isomorphic(graph(board), GRAPHS[name])
    assert (board.name, board.host) == (name, 0)
    assert_legal(board)


@pytest.mark.parametrize("name", [*GRAPHS, *presets(), "compact:30"])
def test_routes_are_shortest_and_follow_links(name):
    board = load_board(name)
    wires, routes = graph(board), board.routes
    for goal, distances in nx.all_pairs_shortest_path_length(wires):
        assert routes.toward[goal, goal] == goal
        for node, distance in distances.items():
            step = routes.toward[goal, node]
            assert routes.hops[goal, node] == distance
            assert node == goal or (wires.has_edge(node, step) and distances[step] == distance - 1)


@pytest.mark.parametrize("name", ["mesh:8x8", "torus:8x8", "hypercube:6", "ring:8"])
def test_a_scatter_and_a_gather_use_all_of_the_hosts_links(name):
    board = load_board(name)
    toward, last = board.routes.toward, np.arange(1, len(board))
    for _ in board.nodes:
        last = np.where(toward[0, last] == 0, last, toward[0, last])
    fair = (len(board) - 1) / graph(board).degree[0]
    assert np.bincount(last).max() <= 1.2 * fair
    assert np.bincount(toward[1:, 0]).max() <= 1.2 * fair


def test_the_largest_board_has_the_distances_of_a_torus():
    row, column = np.divmod(np.arange(4096), 64)
    expected = np.minimum(row, 64 - row) + np.minimum(column, 64 - column)
    assert (load_board("torus:64x64").routes.hops[:, 0] == expected).all()


def test_the_default_board_is_legal_and_compact_at_any_count():
    for count in [*range(1, 70), 125, 500]:
        board = default_board(count)
        assert len(board) == count
        assert_legal(board)
        assert board.routes.hops.min() == 0
        assert board.routes.hops.max() <= 1.5 * count ** (1 / 3)


def test_a_c44_is_wired_by_its_four_ports():
    board = shaped("torus:3x3", PROCESSORS["C44-50"])
    assert {port for link in board.links for port in link.ports} == {1, 2, 4, 5}
    with pytest.raises(UsageError, match="4 ports of a C44-50"):
        shaped("hypercube:5", PROCESSORS["C44-50"])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("ring:0", "no nodes"),
        ("ring", "like ring:8"),
        ("ring:-1", "like ring:8"),
        ("mesh:4", "like mesh:4x4"),
        ("rnig:4", 'Did you mean "ring"'),
        ("hypercube:64", "largest is hypercube:6, with 64 nodes"),
        ("full:8", "six ports"),
        ("torus:99999x99999", "limit is 4,096"),
    ],
)
def test_a_wrong_shape_is_explained(name, message):
    with pytest.raises(UsageError, match=message):
        load_board(name)


def test_names_are_taken_as_people_type_them():
    assert load_board(" Mesh: 2 X 3") == load_board("mesh:2×3") == load_board("mesh:2x3")
    assert load_board("Hydra").name == "hydra"
    with pytest.raises(InputError, match='Did you mean "hydra"'):
        load_board("hidra")


def test_ports_run_at_the_data_sheets_rates():
    rates = [processor.port_bandwidth / 1e6 for processor in PROCESSORS.values()]
    assert rates == pytest.approx([16, 20, 24, 20, 24])


def test_cycles_broadcast_round_up_and_keep_the_assumed_apart():
    assert "sine" in ASSUMED and "divide" not in ASSUMED
    board = load_board("chain:2")
    total, assumed, _, _ = board.cycles(np.arange(2), {"divide": [[1], [2]], "sine": [0.25, 1]})
    assert total.tolist() == [[14, 30], [22, 38]]
    assert assumed.tolist() == [[6, 22], [6, 22]]
    with pytest.raises(UsageError, match='Did you mean "divide"'):
        board.cycles(0, {"divde": 1})


def test_stages():
    board = load_board("pipeline")
    assert board.takers("convolve").tolist() == [0, 1]
    assert load_board("ring:5").takers("any").tolist() == [0, 1, 4, 2, 3]
    with pytest.raises(InputError, match='takes the stage "fft"'):
        board.takers("fft")
    with pytest.raises(InputError, match=r'front1 lists "label".*Did you mean "labels"'):
        board.check_stages(["convolve", "match", "labels", "cluster", "compare"])


@pytest.mark.parametrize("name", ["tree:12", "compact:30", "pipeline"])
def test_a_search_from_one_node_agrees_with_the_routes(name):
    board = load_board(name)
    assert np.array_equal([board.hops_from(node) for node in range(len(board))], board.routes.hops)


def test_a_board_is_checked_shown_and_drawn_without_the_table_of_all_routes():
    board = load_board(shaped("tree:400"))
    assert "The longest route from it has 8 hops" in board._repr_html_()
    assert "routes" not in vars(board)


def test_a_pickle_leaves_the_routes_behind():
    board = load_board("torus:8x8")
    size = len(pickle.dumps(board))
    assert board.routes.hops.max() == 8
    assert len(pickle.dumps(board)) == size
    assert pickle.loads(pickle.dumps(board)) == board


def test_a_board_built_in_python_is_checked_too():
    with pytest.raises(InputError, match="both ends would hold the token"):
        load_board(Board("mine", (Node("a"), Node("b")), (Link((0, 1), (0, 1)),)))


@pytest.mark.parametrize("waits", [0, 1, 4])
def test_cycles_by_kind_of_code_and_wait_states(waits):
    work = {
        "arithmetic": 100,
        "sine": 1,
        "assembly": 3,
        "c": 7,
        "read": 50,
        "write": 10,
        "cycles": 5,
    }
    memory = 50 * waits + 10 * (1 + waits)
    assembly, c = 100 + 22 + 3 + 5 + memory, 200 + 64 + 7 + 5 + memory
    board = load_board("chain:1", wait_states=waits)
    assert board.cycles(0, work).tolist() == [assembly, 22, memory, c]
    assert load_board(board, code="C").cycles(0, work).tolist() == [c, 0, memory, assembly]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"code": "fortran"}, 'code must be "assembly" or "c"'),
        ({"wait_states": -1}, "wait_states must be a whole number"),
        ({"memory": "lots"}, "memory"),
        ({"wait": 1}, 'no setting "wait"'),
    ],
)
def test_an_unsound_change_is_refused(changes, cause):
    with pytest.raises(UsageError, match=cause):
        load_board("ring:3", **changes)
