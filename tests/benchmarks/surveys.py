"""Wider looks, with no baseline: sizes, commands and faults."""

import random
import sys
import time
from collections import Counter
from functools import partial

from goals import timed_identify
from measure import process
from PIL import Image

import c40face
from c40face.pipeline import heads
from c40face.pipeline.multistage.transforms import TRANSFORMS
from c40face.pipeline.recogniser import methods
from c40face.tables import Table, duration
from faults import KINDS, strike
from support import BIN

MAIN = ("jets", "views", "multistage")


def megabytes(size):
    return f"{size / 1e6:,.0f} MB"


def galleries(work):
    """Time and memory against the size of the gallery."""
    rows, probes = [], work.probe_list(32)
    for method in MAIN:
        for count in (10, 1000, 10_000, 100_000):
            work.gallery(count)
            start = time.perf_counter()
            path = work.gallery_file(count, method)
            enrolling = time.perf_counter() - start
            one, two = (
                timed_identify(work, ranks, path, probes, method, 1 + (count < 1e5))
                for ranks in (1, 2)
            )
            features = count * methods.choose(method, {}).feature_type().itemsize
            times = (
                enrolling,
                one["loading"],
                one["seconds"] / 32,
                one["seconds"] / 32 / count,
                two["seconds"] / 32,
            )
            sizes = path.stat().st_size, features, one["bytes"], two["bytes"]
            rows.append([method, f"{count:,}", *map(duration, times), *map(megabytes, sizes)])
            print(*rows[-1], file=sys.stderr)
            path.unlink()
    columns = ["method", "models", "enrol", "load", "a probe", "per model", "a probe, 2 ranks"]
    yield Table("Galleries", [*columns, "file", "features", "memory", "both of 2 ranks"], rows)


def memory(work):
    """Peak memory against the number of probes."""
    rows = []
    for method in MAIN:
        runs = (
            timed_identify(work, 1, work.gallery_file(102, method), work.probe_list(n), method, 1)
            for n in (1000, 10_000)
        )
        rows.append([method, *(megabytes(run["bytes"]) for run in runs)])
    yield Table("Peak memory", ["method", "1,000 probes", "10,000 probes"], rows)


def commands(work):
    """Whole processes, and the Python call beside them, for every method and command."""

    def timed(words, call):
        call()
        command = BIN / "c40face", *words
        times = process(*command)[0], process(*work.launch(2), *command)[0]
        return [duration(seconds) for seconds in (*times, _once(call))]

    rows = []
    choices = [{"method": name} for name in methods.METHODS if name != "multistage"]
    for options in choices + [{"transform": name} for name in TRANSFORMS]:
        ((option, name),) = options.items()
        gallery = work.scratch / f"{name}.gallery"
        c40face.enroll(work.lists("london")[0], gallery, **options)
        for count in (1, 100, 10_000):
            if count < 1e4 or name not in ("elastic", "bunch", "dynamic-links"):
                probes = work.probe_list(count)
                call = partial(c40face.identify, gallery, probes, **options)
                rows.append(
                    [
                        f"identify {count:,}, {name}",
                        *timed(["identify", gallery, probes, f"--{option}", name], call),
                    ]
                )

    models, probes = work.lists("london")
    sets, out, photo = (
        ["--gallery", models, "--probes", probes],
        work.scratch / "out",
        _photograph(work),
    )
    page = ["--report", work.scratch / "page.html"]
    others = {
        "enroll 102": (
            ["enroll", models, "-o", out, "--replace"],
            partial(c40face.enroll, models, out, replace=True),
        ),
        "evaluate 306": (["evaluate", *sets], partial(c40face.evaluate, models, probes)),
        "evaluate 306, with a report": (
            ["evaluate", *sets, *page],
            partial(c40face.evaluate, models, probes),
        ),
        "features 306": (
            ["features", probes, "-o", f"{out}.npz"],
            partial(c40face.features, probes),
        ),
        "verify two 12 MP JPEGs": (["verify", photo, photo], partial(c40face.verify, photo, photo)),
        "identify 20 12 MP JPEGs": (
            ["identify", out, *[photo] * 20],
            partial(c40face.identify, out, [photo] * 20),
        ),
        "sweep 306, 3 boards": (
            ["sweep", *sets, "--boards", "ring:2,ring:8,mesh:4x4"],
            partial(c40face.sweep, "ring:2,ring:8,mesh:4x4", models, probes),
        ),
        "demo": (["demo"], c40face.demo),
    }
    rows += [[name, *timed(*job)] for name, job in others.items()]
    yield Table("Commands", ["against 102 models", "1 rank", "2 ranks", "in Python"], rows)


def _once(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _photograph(work):
    source = Image.fromarray(heads.render(0, size=512).pixels)
    if work.data:
        source = Image.open(work.data / "pointing/01/series1_pan+00.jpg")
    source.resize(
        (4000, 3000), Image.Resampling.BICUBIC, (0, 0, source.width, source.width * 0.75)
    ).save(work.scratch / "photo.jpg", quality=92)
    return work.scratch / "photo.jpg"


def faults(work):
    """120 faults, each of some kind, on some rank, at some point of some stage."""
    gallery, probes = heads.save(work.scratch / "heads", 8)
    common = ["read", "frame", "gather", "emulate"]
    jobs = [
        (
            ["identify", gallery, probes, "--method", "jets"],
            [*common, "load-gallery", "convolve", "share-jets", "match", "refine"],
        ),
        (
            ["evaluate", "--gallery", gallery, "--probes", probes, "--method", "multistage"],
            [*common, "scatter", "label", "cluster", "exchange", "embed", "compare"],
        ),
        (
            ["enroll", probes, "-o", "new.gallery", "--replace", "--batch", 8],
            [*common, "convolve", "write"],
        ),
    ]
    chance, endings = random.Random(0), []
    while len(endings) < 120:
        (command, stages), kind = chance.choice(jobs), KINDS[len(endings) % len(KINDS)]
        place = chance.randrange(3), chance.choice(stages), chance.randint(1, 4)
        if ending := strike(work.scratch, kind, *place, *command, "--board", "mesh:2x3"):
            endings.append((kind, ending))
    rows = []
    for kind, count in Counter(kind for kind, _ in endings).items():
        theirs = [ending for other, ending in endings if other == kind]
        right = sum(e.status != 0 and e.seconds < 10 and not e.left for e in theirs)
        rows.append([kind, str(count), str(right), duration(max(e.seconds for e in theirs))])
    yield Table("Faults", ["kind", "planted", "ended rightly", "slowest"], rows)


PARTS = {part.__name__: part for part in (galleries, memory, commands, faults)}
