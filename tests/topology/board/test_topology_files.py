import re
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from c40face.errors import InputError
from c40face.topology.board import units, wiring
from c40face.topology.board.reader import MAX_BYTES, parse_board
from c40face.topology.board.writer import board_text
from c40face.topology.catalogue import load_board, presets

FIXTURE = Path(__file__).parents[2] / "fixtures" / "board-1.toml"
TEXT = FIXTURE.read_text()


def test_a_file_of_format_1_opens():
    board = load_board(FIXTURE)
    assert (board.name, board.host, board.host_bandwidth) == ("three-in-a-row", 1, 5e6)
    assert board.speeds == pytest.approx([40e6, 25e6, 30e6])
    assert board.memory_words.tolist() == [2**20, 2**20, 2**16]
    assert [node.stages for node in board.nodes] == [{"match", "compare"}, None, None]
    assert board.nodes[0].processor.port_bandwidth == pytest.approx(64e6)
    assert [(link["ends"], link["bandwidth"]) for link in board.to_json()["links"]] == [
        (["root:0", "left:3"], pytest.approx(20e6)),
        (["root:1", "right:4"], 12e6),
        (["left:0", "root:3"], pytest.approx(20e6)),
    ]


@pytest.mark.parametrize("name", [FIXTURE, *presets(), "chain:1", "torus:3x4"])
def test_a_written_board_reads_back(name):
    board = load_board(name)
    assert parse_board(board_text(board)) == board


def test_code_wait_states_and_messages():
    top = 'code = "C"\nwait_states = 2\nmessages = "Helios"\n'
    own = "[processors.C40-50]\nreceive_cycles = 9\n[nodes]\na = {}\nb = { wait_states = 0 }\n"
    board = parse_board(top + own + '[[links]]\nends = ["a:0", "b:3"]')
    assert (board.code, [node.wait_states for node in board.nodes]) == ("c", [2, 0])
    assert [(p.startup_cycles, p.receive_cycles) for p in board.processors] == [(67, 9)]
    assert board.speeds[1] == pytest.approx(3 * board.speeds[0])
    assert parse_board(board_text(board)) == board


def test_the_largest_board_reads_back_with_its_ends_in_capitals():
    board = load_board("torus:16x16x16")
    assert parse_board(board_text(board).replace('"n', '"N')) == board


def test_the_settings_that_a_new_file_offers_work():
    text = re.sub(r"(?m)^# (\w+ = (?!\{)|\[proc)", r"\1", board_text(load_board("ring:3")))
    board = parse_board(text.replace('processor = "C40-50"', 'processor = "fast-links"'))
    assert board.rate(board.links[0]) == pytest.approx(40e6)
    assert board.memory_words[0] == 2**20


def test_overriding_a_built_in_processor_changes_this_board_alone():
    board = parse_board("[processors.c40-50]\nsine = 64\n[nodes]\na = {}")
    assert board.cycles(0, {"sine": 1})[0] == 64
    assert load_board("chain:1").cycles(0, {"sine": 1})[0] == 22


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("[nodes]", "[Nodes]").replace("ends", "ENDS"),
        lambda text: text.replace("C44-60", "tms320c44-60").replace("root:0", "Root : 0"),
        lambda text: text.replace("host_bandwidth", "host-bandwidth"),
        lambda text: text.replace("12 MB/s", "12,0mb/s").replace("4 MiB", "1M words"),
    ],
)
def test_a_file_as_people_save_it(change, tmp_path):
    path = tmp_path / "board.toml"
    path.write_bytes(change(TEXT).encode())
    assert load_board(path) == load_board(FIXTURE)


@pytest.mark.parametrize(
    ("read", "text", "value"),
    [
        (units.size, "4MB", 4_000_000),
        (units.size, "1,5 MiB", 1_572_864),
        (units.size, "0,125 KiB", 128),
        (units.size, "64K words", 262_144),
        (units.size, "1,048,576 bytes", 2**20),
        (units.size, "1.048.576 B", 2**20),
        (units.size, "1 024\u00a0KiB", 2**20),
        (units.rate, "96 Mbit/s", 12e6),
        (units.rate, "5 Mwords/s", 20e6),
        (units.rate, "1e7 B/s", 1e7),
        (units.seconds, "500ms", 0.5),
        (units.seconds, "2 µs", 2e-6),
    ],
)
def test_units(read, text, value):
    assert read(text) == value


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "format = 2", "newer than this c40face"),
        ("memory = ", "memroy = ", 'unknown key "memroy". Did you mean "memory"'),
        ("root = {}", 'root = {}\nhost = "root"', "node host: must be a table"),
        ('bandwidth = "12', 'memory = "12', "link 2: .* top of the file"),
        ('"4 MiB"', "4096", "memory must be a size with its unit"),
        ('"4 MiB"', '"4"', "needs a unit"),
        ('"4 MiB"', '"-4 MiB"', "not a positive number"),
        ('"4 MiB"', '"1,024 KiB"', "thousands or decimals"),
        ("12 MB/s", "12 Mb/s", "link 2: .* bits or bytes"),
        ("12 MB/s", "0 MB/s", "link 2: .* not a positive number"),
        ('host = "root"', 'host = "rot"', 'host: there is no node "rot". Did you mean "root"'),
        ("C44-60", "C44-61", 'node right: there is no processor "C44-61"'),
        ("right:4", "right:3", "link 2 .* C44-60, with no port 3. Use one of 1, 2, 4, 5"),
        ("right:4", "right:1", "link 2 .* both ends would hold the token"),
        ("root:1", "root:0", "root:0 is taken by link 1"),
        ("right:4", "root:4", "both ends are on one node"),
        ("right:4", "right", 'link 2: "right" is not an end'),
        ("root = {}", "root = {}\nspare = {}", "no links connect the I/O node, root, to spare"),
        ("25 ns", "10 ns", "clocks differ by 4:1"),
        ("2.5", "nan", "processor fast-links: word_cycles must be"),
        ('base = "C40-50"\ncycle = "25 ns"', "", "a new processor needs"),
        ("root = {}", "root = {]", "not valid TOML.*line 16.*root = {"),
        (TEXT, "", "no nodes"),
        (TEXT, "a = " + "[" * 5000, "not valid TOML"),
        (TEXT, "[nodes]\n" + "".join(f"n{i} = {{}}\n" for i in range(4097)), "limit is 4,096"),
    ],
    ids=lambda value: value[:16],
)
def test_a_fault_is_named_with_its_place(old, new, message):
    with pytest.raises(InputError, match=f"(?s)^mine.toml: .*{message}"):
        parse_board(TEXT.replace(old, new), Path("mine.toml"))


def test_a_part_number_names_a_processor_anywhere():
    text = '[processors.TMS320C40-60]\nsine = 3\n[processors.mine]\nbase = "tms320c40-60"\n'
    chip = parse_board(text + '[nodes]\na = { processor = "mine" }').nodes[0].processor
    assert (chip.sine, chip.cycle_seconds) == (3, 2 / 60e6)


def test_all_faults_are_named_at_once():
    text = TEXT.replace("C44-60", "C45").replace("stages", "stage").replace("left:3", "left:9")
    with pytest.raises(InputError, match=r"3 faults\n.*stages.*\n.*C45.*\n.*no port 9"):
        parse_board(text)


def test_files_that_cannot_be_read(tmp_path):
    path = tmp_path / "board.toml"
    with pytest.raises(InputError, match="No such file"):
        load_board(str(path))
    for content, message in [(TEXT.encode("utf-16"), "UTF-8"), (b"#" * (MAX_BYTES + 1), "4 MiB")]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=message):
            load_board(path)


PIECES = re.findall(r'"[^"]*"|[\w.-]+|\W', TEXT.partition("\n")[2])
ODD = ["", "0", "-1", "1e999", "nan", "true", "[]", "{}", '""', "1979-05-27", '"1e99 GB"', '"a:1"']


@settings(max_examples=400)
@given(
    st.dictionaries(
        st.sampled_from([i for i, piece in enumerate(PIECES) if len(piece) > 1 or piece.isdigit()]),
        st.sampled_from(ODD + PIECES) | st.text(max_size=4),
        min_size=1,
        max_size=2,
    ),
    st.none() | st.integers(0, len(PIECES)),
)
def test_a_damaged_file_gives_a_sound_board_or_a_clear_error(damage, length):
    board = None
    with suppress(InputError):
        board = parse_board("".join(damage.get(i, p) for i, p in enumerate(PIECES[:length])))
    if board is not None:
        assert wiring.checked(board).routes.hops.min() == 0
        assert parse_board(board_text(board)) == board
