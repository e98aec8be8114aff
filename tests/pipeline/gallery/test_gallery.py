"""The gallery file: what goes in comes out, and no fault leaves a wrong one."""

import json
import signal
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from c40face.errors import InputError, UsageError
from c40face.pipeline.gallery import Gallery, Record, contents, is_gallery, writing
from c40face.pipeline.sources.frames import Frames
from c40face.pipeline.sources.images import decode
from c40face.pipeline.upkeep import list_people, remove_people
from support import python

RANDOM = np.random.default_rng(0)
RECORDS = [Record(f"p{i % 4}", f"zoë\udcff/{i}.png", f"digest {i}") for i in range(11)]
FRAMES = Frames.of(
    RANDOM.integers(0, 256, (11, 128, 128), np.uint8), RANDOM.random((11, 3, 2), np.float32)
)
FEATURES = RANDOM.random((11, 5, 8), np.float32)
ALL = list(range(11))


@pytest.fixture(autouse=True, scope="module")
def _small_chunks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(contents, "CHUNK", 3)
        yield


@pytest.fixture
def path(tmp_path):
    return enrol(tmp_path / "g.gallery", 0, 11)


def enrol(path, *cuts, **options):
    with writing(path, "whole", {"method": "jets"}, **options) as writer:
        assert writer.carry_features("key") == (writer.previous is not None)
        for part in map(slice, cuts, cuts[1:]):
            writer.add(RECORDS[part], FRAMES[part])
            writer.add_features("key", FEATURES[part])
    return path


def assert_holds(gallery, rows):
    frames, features = list(gallery.frames()), list(gallery.features("key"))
    assert gallery.records == [RECORDS[row] for row in rows]
    np.testing.assert_array_equal(np.vstack([f.pixels for f in frames]), FRAMES.pixels[rows])
    np.testing.assert_array_equal(np.vstack([f.landmarks for f in frames]), FRAMES.landmarks[rows])
    np.testing.assert_array_equal(np.vstack(features), FEATURES[rows])
    assert all(array.flags.carray for array in (frames[0].pixels, *features))


@pytest.mark.parametrize("cuts", [range(12), (0, 2, 2, 10, 11), (0, 3, 9, 11)])
def test_batches_of_any_size_give_the_same_gallery(path, cuts):
    other = enrol(path.with_name("other"), *cuts)
    gallery = Gallery.open(other)
    assert_holds(gallery, ALL)
    assert (len(gallery), gallery.framing, gallery.settings) == (11, "whole", {"method": "jets"})
    assert gallery.features("other") is None
    np.testing.assert_array_equal(gallery.frame(7), FRAMES.pixels[7])
    assert is_gallery(other)


def test_numpy_alone_reads_it_and_only_its_owner_may(path):
    with np.load(path, allow_pickle=False) as members:
        np.testing.assert_array_equal(members["frames/1"], FRAMES.pixels[3:6])
    assert path.stat().st_mode & 0o777 == 0o600
    assert list(path.parent.iterdir()) == [path]


def test_in_memory():
    gallery = Gallery.in_memory("face", RECORDS, FRAMES)
    np.testing.assert_array_equal(np.vstack([f.pixels for f in gallery.frames()]), FRAMES.pixels)
    np.testing.assert_array_equal(gallery.landmarks, FRAMES.landmarks)
    assert gallery.records == RECORDS and gallery.features("key") is None


def test_append_and_replace_do_not_disturb_a_reader(tmp_path):
    path = enrol(tmp_path / "g", 0, 4, append=True)
    reader = Gallery.open(path)
    assert_holds(Gallery.open(enrol(path, 4, 11, append=True)), ALL)
    assert_holds(Gallery.open(enrol(path, 9, 11, replace=True)), [9, 10])
    assert_holds(reader, ALL[:4])


def test_an_incomplete_cache_is_not_kept(path):
    with writing(path, "whole", {}, append=True) as writer:
        writer.carry_features("key")
        writer.add(RECORDS[:1], FRAMES[:1])
    assert Gallery.open(path).features("key") is None


def test_refusals_leave_the_file(path):
    with pytest.raises(InputError, match="exists already"):
        enrol(path, 0, 1)
    with pytest.raises(UsageError, match="--frame whole"), writing(path, "face", {}, append=True):
        pass
    with pytest.raises(UsageError, match="at least one"):
        enrol(path, replace=True)
    with pytest.raises(InputError, match="cannot be written"):
        enrol(path.parent / "nowhere" / "g", 0, 1)
    with pytest.raises(InputError, match="nobody called 'p11'; did you mean 'p1'"):
        remove_people(path, ["p0", "p11"])
    with pytest.raises(InputError, match="leave nobody"):
        remove_people(path, ["p0", "p1", "p2", "p3"])
    assert_holds(Gallery.open(path), ALL)


def test_appends_at_once_lose_nobody(tmp_path):
    with ThreadPoolExecutor(11) as pool:
        list(pool.map(lambda i: enrol(tmp_path / "g", i, i + 1, append=True), ALL))
    assert sorted(Gallery.open(tmp_path / "g").records) == sorted(RECORDS)


FAULTY_APPEND = """
import os, resource, signal, sys
from c40face.pipeline.gallery import writing
path, fault = sys.argv[1:]
signal.signal(signal.SIGINT, signal.default_int_handler)
with writing(path, "whole", {}, append=True) as writer:
    for _ in range(30):
        for frames in writer.previous.frames():
            writer.add(writer.previous.records[: frames.count], frames)
    if fault == "full":
        resource.setrlimit(resource.RLIMIT_FSIZE, (4_500_000, 4_500_000))
    else:
        os.kill(os.getpid(), getattr(signal, fault))
"""


@pytest.mark.parametrize("fault", ["SIGKILL", "SIGINT", "full"])
def test_a_failed_write_leaves_the_old_gallery(path, fault):
    status = 1 if fault == "full" else -getattr(signal, fault)
    done = python("-c", FAULTY_APPEND, path, fault, status=status)
    assert fault != "full" or done.stderr.endswith("cannot be written: File too large\n")
    assert_holds(Gallery.open(path), ALL)
    assert bool(list(path.parent.glob(".*.partial"))) == (fault == "SIGKILL")
    enrol(path, 0, 1, append=True)
    assert list(path.parent.iterdir()) == [path]


def test_removal_leaves_no_trace(path):
    assert remove_people(path, ["p1", "p2"]) == 6
    assert_holds(Gallery.open(path), [0, 3, 4, 7, 8])
    content = path.read_bytes()
    for trace in (FRAMES.pixels[5].tobytes(), FEATURES[5].tobytes(), b'"p1"', b"digest 5"):
        assert trace not in content
    people = list_people(path)
    assert [(p["person"], p["models"]) for p in people.to_json()["people"]] == [
        ("p0", 3),
        ("p3", 2),
    ]
    assert "Models: 5" in str(people)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return enrol(tmp_path_factory.mktemp("sound") / "g.gallery", 0, 4)


@given(st.integers(0, 3200) | st.integers(0, 68_000), st.integers(0, 7))
def test_a_flipped_bit_is_found_or_harmless(sound, from_end, bit):
    content = bytearray(sound.read_bytes())
    content[-1 - from_end % len(content)] ^= 1 << bit
    (damaged := sound.with_name("flipped.gallery")).write_bytes(content)
    try:
        assert_holds(Gallery.open(damaged), ALL[:4])
    except InputError as error:
        assert "flipped.gallery: the gallery is damaged" in str(error)


@given(st.floats(0, 1, exclude_max=True))
def test_truncation_is_found(sound, share):
    content = sound.read_bytes()
    (damaged := sound.with_name("short.gallery")).write_bytes(content[: int(share * len(content))])
    with pytest.raises(InputError, match="damaged"):
        Gallery.open(damaged)


def test_a_large_file_is_checked_as_it_is_read(path, monkeypatch):
    path.write_bytes(path.read_bytes().replace(FEATURES[9].tobytes(), FEATURES[8].tobytes()))
    with pytest.raises(InputError, match="checksum"):
        Gallery.open(path)
    monkeypatch.setattr(contents, "CHECKED_AT_ONCE", 0)
    chunks = Gallery.open(path).features("key")
    with pytest.raises(InputError, match="checksum"):
        list(chunks)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2, "people": None}, "newer format 2"),
        ({"people": [1]}, "manifest is not valid"),
        ({"sources": []}, "differ in length"),
        ({"chunk": 5}, "not the array"),
    ],
)
def test_other_manifests(path, change, message):
    other = path.with_name("other")
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(other, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            is_manifest = name == "manifest.json"
            new.writestr(name, json.dumps(json.loads(content) | change) if is_manifest else content)
    with pytest.raises(InputError, match=message):
        list(Gallery.open(other).frames())


def test_other_files_are_not_galleries(tmp_path):
    np.savez(tmp_path / "a.npz", a=FEATURES)
    for other in (tmp_path / "a.npz", Path(__file__)):
        assert not is_gallery(other)
        with pytest.raises(InputError, match="not a gallery"):
            Gallery.open(other)
    assert not is_gallery(tmp_path) and not is_gallery(FEATURES)
    with pytest.raises(InputError, match="no such file"):
        Gallery.open(tmp_path / "gone")


def test_a_file_of_format_version_1_opens():
    gallery = Gallery.open(Path(__file__).parents[2] / "fixtures" / "faces-1.gallery")
    assert (gallery.framing, gallery.people) == ("whole", [f"head-00{i}" for i in range(4)])
    (frames,) = gallery.frames()
    # These sources were already in the frame, so the digests are those of the frames.
    assert [decode(p, "").digest for p in frames.pixels] == [r.digest for r in gallery.records]
    assert (abs(frames.landmarks - [[50, 60], [77, 60], [64, 89]]) < 10).all()
