"""What a node's calls return, print and refuse."""

import random
import re
from collections import defaultdict, namedtuple
from itertools import product

import numpy as np
import pytest

import c40face
from c40face.topology.machine.nodes import payloads


def test_a_node_knows_its_place():
    run = c40face.emulate(lambda node: (node.name, node.size, node.ports, node.now), "chain:3")
    assert run.values[1] == ("n1", 3, {0: 2, 3: 0}, 0.0)


def test_payloads_and_arguments_are_copies():
    Pair = namedtuple("Pair", "array items")

    def program(node, array, table):
        array += 1
        table["seen"].append(node.rank)
        if node.rank:
            return node.recv(), array, table
        request = node.isend(Pair(array, table["seen"]), dest=1)
        array[:], table["seen"][:] = -1, []
        return request.wait()

    array, table = np.zeros(40), {"seen": []}
    pair, own, seen = c40face.emulate(program, "chain:2", array, table).values[1]
    assert (pair.array == 1).all() and (own == 1).all() and not array.any()
    assert (pair.items, seen, table) == ([0], {"seen": [1]}, {"seen": []})


def test_an_argument_too_large_to_copy_is_read_only(monkeypatch):
    monkeypatch.setattr(payloads, "MOST_COPIED_BYTES", 100)
    with pytest.raises(c40face.NodeError, match="read-only"):
        c40face.emulate(lambda node, array: array.fill(1), "chain:2", np.zeros(40))


@pytest.mark.parametrize(
    ("payload", "words"),
    [
        *[(None, 1), (2.5, 1), (np.float64(2), 1), (1j, 2), ([], 1)],
        *[(np.zeros(5, np.uint8), 2), ((1, [np.zeros(3), None]), 8)],
    ],
)
def test_the_words_of_a_payload(payload, words):
    assert (
        c40face.emulate(lambda node: node.bcast(payload), "chain:2").timing.links[0].words == words
    )


def test_tags_pick_messages_and_others_keep_their_order():
    def program(node):
        if node.rank == 0:
            sizes = [900, 1, 300, 1, 2]
            requests = [node.isend(np.full(n, i), 1, tag=i % 2) for i, n in enumerate(sizes)]
            return [request.wait() for request in requests]
        tags = [1, None, None, 0, None]
        return [int(node.recv(tag=tag)[0]) for tag in tags]

    assert c40face.emulate(program, "ring:2").values == [[None] * 5, [1, 0, 2, 4, 3]]


def test_prints_come_in_emulated_order(capsys):
    def program(node):
        for _ in range(2):
            node.work([500, 200, 700][node.rank])
            print("from", node.rank, end=";")

    c40face.emulate(program, "chain:3")
    assert capsys.readouterr().out == "".join(f"from {rank};" for rank in (1, 1, 0, 2, 0, 2))


def test_a_deadlock_through_back_pressure_says_who_waits_where(capsys):
    def swap(node, words):
        print("before")
        node.send(np.zeros(words, np.int32), dest=1 - node.rank, tag=7)
        print("after")
        return node.recv(source=1 - node.rank)

    with pytest.raises(c40face.Deadlock) as caught:
        c40face.emulate(swap, "chain:2", 17)
    text, line = str(caught.value), swap.__code__.co_firstlineno + 2
    assert "node n0 (rank 0) waits to send 17 words with tag 7 to node n1" in text
    assert text.count(f"{__file__}, line {line}: node.send(") == 2
    assert capsys.readouterr().out == "before\n" * 2
    c40face.emulate(swap, "chain:2", 16)


def endless(node):
    while node.rank:
        node.send(1, dest=0)


@pytest.mark.parametrize(
    ("program", "text"),
    [
        (lambda node: node.recv(), "n0 (rank 0) waits to receive from any node"),
        (lambda node: node.rank and node.irecv(source=0, tag=3).wait(), "tag 3 from node n0"),
        (
            lambda node: node.rank and node.barrier(),
            "barrier for node n0 (rank 0), which has ended",
        ),
        (lambda node: node.bcast(1, root=1 - node.rank), "waits in bcast"),
        (endless, "waits to send 1 word"),
    ],
)
def test_other_deadlocks(program, text):
    with pytest.raises(c40face.Deadlock, match=re.escape(text)):
        c40face.emulate(program, "chain:2")


def test_a_long_deadlock_names_its_cause_first():
    with pytest.raises(c40face.Deadlock) as caught:
        c40face.emulate(
            lambda node: node.recv(source=node.rank + (node.rank < 99 or -1)), "ring:100"
        )
    lines = str(caught.value).splitlines()
    assert "node n98" in lines[1] and "node n99" in lines[1] and lines[-1] == "  and 84 more"


def test_an_exception_names_its_node_and_unwinds_the_others(capsys):
    unwound = []

    def divide(rank):
        print("dividing")
        return 1 / (rank - 2)

    def program(node):
        try:
            divide(node.rank)
            node.barrier()
        finally:
            unwound.append(node.rank)

    with pytest.raises(c40face.NodeError, match=r"(?s)n2 \(rank 2\).*in divide.*ZeroDiv") as caught:
        c40face.emulate(program, "chain:3")
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    assert sorted(unwound) == [0, 1, 2]
    assert capsys.readouterr().out == "dividing\n" * 3


def test_a_message_that_nobody_received_is_reported():
    with pytest.warns(RuntimeWarning, match="2 messages that nobody received") as caught:
        run = c40face.emulate(lambda n: n.isend(np.zeros(1 + 50 * n.rank), 0) and 5, "chain:2")
    assert run.values == [5, 5]
    assert run.unreceived == str(caught[0].message)
    assert "node n1 (rank 1) sent 102 words with tag 0 to node n0" in run.unreceived


@pytest.mark.parametrize(
    ("program", "text"),
    [
        (lambda node: node.send(1, dest=2), "dest is 2, but board chain:2 has ranks 0 to 1"),
        (lambda node: node.send(1, dest=-1), "dest is -1"),
        (lambda node: node.isend(1, dest=1.0), "dest is 1.0"),
        (lambda node: node.recv(source="n1"), "source is 'n1'"),
        (lambda node: node.recv(1), "Write source=1"),
        (lambda node: node.send(1, 1, tag=-5), "a tag is"),
        (lambda node: node.send({"a": 1}, 1), "this one is of type dict"),
        (lambda node: node.send(np.array([None]), 1), "array of objects"),
        (lambda node: node.bcast(1, root=4), "root is 4"),
        (lambda node: node.scatter([1, 2, 3]), "each of the 2 nodes, not 3"),
        (lambda node: node.allreduce(1, op="sum"), "op is a function"),
        (lambda node: node.work(-1), "work takes cycles"),
        (lambda node: node.work(float("nan")), "work takes cycles"),
        (lambda node: node.work({"sine": -1}), 'count of "sine"'),
        (lambda node: node.work({"sines": 1}), 'Did you mean "sine"'),
        (lambda node: all(node.now < 1 for _ in range(2**20)), "Only work and transfers"),
        (lambda node: node.call(5), "cannot count"),
        (lambda node: node.stage(3).__enter__(), "name is text"),
    ],
)
def test_a_wrong_call_names_its_node_and_line(program, text):
    with pytest.raises(c40face.UsageError, match=re.escape(text)) as caught:
        c40face.emulate(program, "chain:2")
    assert re.match(rf"node n0 .*\n  at {re.escape(__file__)}, line", str(caught.value))


@pytest.mark.parametrize(
    ("program", "text"),
    [("chain:2", "is a function"), (lambda: 0, "cannot call"), (lambda node: (yield), "plain")],
)
def test_what_is_no_program_is_refused(program, text):
    with pytest.raises(c40face.UsageError, match=text):
        c40face.emulate(program, "chain:2")


def test_a_node_is_of_no_use_after_its_run():
    node = c40face.emulate(lambda node: node, "chain:2").values[0]
    with pytest.raises(c40face.UsageError, match="only while it runs"):
        node.recv()


def stuck(scripts):
    """The nodes that never end, by the rule of slack alone. A step is (dest, words) or a source."""
    at, waiting = [0] * len(scripts), defaultdict(list)  # words sent and not received, by pair
    sending = [False] * len(scripts)
    for _, node in product(range(100), range(len(scripts))):
        step = scripts[node][at[node]] if at[node] < len(scripts[node]) else None
        if isinstance(step, tuple):
            queue = waiting[node, step[0]]
            queue += [step[1]] * (not sending[node])
            sending[node] = sum(queue) > 16
            at[node] += not sending[node]
        elif step is not None and waiting[step, node]:
            waiting[step, node].pop(0)
            at[node] += 1
    return {node for node, script in enumerate(scripts) if at[node] < len(script)}


def test_shuffled_programs_deadlock_just_where_the_slack_says():
    def follow(node, scripts):
        for step in scripts[node.rank]:
            node.work(node.rank * 37 % 50)
            if isinstance(step, tuple):
                node.send(np.zeros(step[1], np.int32), dest=step[0])
            else:
                node.recv(source=step)

    outcomes = []
    for seed in range(150):
        draw, scripts = random.Random(seed), [[], [], []]
        for _ in range(10):
            source, dest = draw.sample(range(3), 2)
            scripts[source].insert(draw.randrange(2), (dest, draw.choice([1, 2, 5, 8, 8, 12, 17])))
            scripts[dest].insert(draw.randrange(3, 9), source)
        found = set()
        try:
            c40face.emulate(follow, "chain:3", scripts)
        except c40face.Deadlock as error:
            found = set(map(int, re.findall(r"rank (\d)\) waits", str(error))))
        assert found == stuck(scripts), seed
        outcomes.append(bool(found))
    assert 10 < sum(outcomes) < 140


def test_work_that_overflows_the_clock_is_refused():
    board = c40face.load_board("chain:1", wait_states=1000)
    with pytest.raises(c40face.UsageError, match="more cycles than the clock can count"):
        c40face.emulate(
            lambda node: node.work({"read": 2**52, "sine": 2**52, "write": 2**52}), board
        )
