"""Wider looks, with no baseline: sizes, commands and faults."""

import random
import sys
import time
from collections import Counter, defaultdict
from functools import partial
from itertools import islice

from goals import timed_identify
from measure import fastest, process
from PIL import Image

import c40face
from c40face.pipeline import heads
from c40face.pipeline.gallery import Gallery, new_file
from c40face.pipeline.multistage.transforms import TRANSFORMS
from c40face.pipeline.recogniser import methods
from c40face.pipeline.sources.frames import SIZE
from c40face.spelling import counted
from c40face.tables import Table, duration
from faults import KINDS, strike
from support import BIN

MAIN = ("jets", "views", "multistage")


def megabytes(size):
    return f"{size / 1e6:,.0f} MB"


def galleries(work):
    """Time and memory by the gallery's size. The largest is ten copies of the one before."""
    rows, probes, path = [], work.probe_list(32), work.scratch / "survey.gallery"
    for method in MAIN:
        c40face.enroll(work.gallery(2), path, method=method, frame="whole", replace=True)  # warm up
        for count in (10, 1000, 10_000, 100_000):
            if count < 100_000:
                enrol = partial(c40face.enroll, work.gallery(count), path, replace=True)
                enrolling = duration(_once(partial(enrol, method=method, frame="whole")))
            else:
                enrolling = "–"
                _multiply(path, 10)
            run = timed_identify(work, 1, path, probes, method, 2)
            features = path.stat().st_size - count * SIZE**2  # all else in the file is small
            times = map(duration, (run["loading"], run["seconds"] / 32))
            sizes = map(megabytes, (path.stat().st_size, features, run["bytes"]))
            rows.append([method, f"{count:,}", enrolling, *times, *sizes])
            print(*rows[-1], file=sys.stderr)
        path.unlink()
    columns = ["method", "models", "enrol", "load", "a probe", "file", "features", "peak memory"]
    yield Table("Galleries", columns, rows)


def _multiply(path, copies):
    """Rewrite a gallery file with so many copies of each model, each under another name."""
    with Gallery.open(path) as gallery, new_file(path, gallery.framing, gallery.settings) as writer:
        for copy in range(copies):
            records = (r._replace(person=f"{r.person}, {copy}") for r in gallery.records)
            for frames in gallery.frames():
                writer.add(list(islice(records, frames.count)), frames)
            for key in gallery.cache_keys:
                for features in gallery.features(key):
                    writer.add_features(key, features)


def memory(work):
    """Peak memory against the number of probes."""
    rows = []
    for method in MAIN:
        gallery = work.gallery_file(102, method)
        runs = (
            timed_identify(work, 1, gallery, work.probe_list(n), method, 1) for n in (500, 5000)
        )
        rows.append([method, *(megabytes(run["bytes"]) for run in runs)])
    yield Table("Peak memory", ["method", "500 probes", "5,000 probes"], rows)


def board_sizes(work):
    rows, probes, sizes = [], work.probe_list(16), (1, 40, 400, 4096)
    for method in MAIN:
        job = work.gallery_file(1000, method), probes, method, 2
        runs = (timed_identify(work, 1, *job, f"compact:{nodes}") for nodes in sizes)
        rows.append(
            [method, *(f"{duration(r['seconds'] / 16)}, {megabytes(r['bytes'])}" for r in runs)]
        )
    columns = ["method", *(counted(nodes, "node") for nodes in sizes)]
    yield Table("Boards: a probe's time, and peak memory, with 1,000 models", columns, rows)


def commands(work):
    """Every method and every command, as single runs of one process."""
    _command("doctor", "--compile")
    yield from (survey(work) for survey in (_identifying, _growing, _others))


def _command(*words):
    return process(BIN / "c40face", *words)[0]


def _once(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _identifying(work):
    rows, gallery = [], work.scratch / "identify.gallery"
    sets = work.probes[:20], work.turned[:20], work.strangers[::20]
    choices = [("method", name) for name in methods.METHODS if name != "multistage"]
    for option, name in choices + [("transform", name) for name in TRANSFORMS]:
        c40face.enroll(work.models, gallery, frame="whole", replace=True, **{option: name})
        whole = _command("identify", gallery, work.probe_list(1), f"--{option}", name)
        identify = c40face.Recogniser(gallery, **{option: name}).identify
        (one,) = fastest(partial(identify, work.turned[0]), seconds=0.2, least=1)
        each = (_once(partial(identify, probes)) / len(probes) for probes in sets)
        label = name if option == "method" else f"multistage, {name}"
        rows.append([label, *map(duration, (whole, one, *each))])
    columns = ["whole command, 1 probe", "1 probe a call", "smiling", "turned", "strangers"]
    note = "The last four are Python calls on a loaded gallery. The last three are for each of 20."
    return Table("identify, against 102 models", ["method", *columns], rows, note)


def _growing(work):
    """Commands whose input is 400 people's images, and then ten times as many."""
    times, out = defaultdict(list), work.scratch / "out"
    for people in (400, 4000):
        models, probes = heads.save(work.scratch / "heads", people, poses=("turned-11",))
        sets = "--gallery", models, "--probes", probes, "--frame", "whole"
        outputs = "--report", f"{out}.html", "--scores", f"{out}.csv"
        jobs = {
            "enroll": ["enroll", models, "-o", out, "--replace", "--frame", "whole"],
            "enroll --append, 1 image": ["enroll", work.probe_list(1), "-o", out, "--append"],
            "gallery list": ["gallery", "list", out],
            "gallery remove": ["gallery", "remove", out, c40face.collect(models)[0].person],
            "evaluate --report --scores": ["evaluate", *sets, *outputs],
            "frames": ["frames", models, "-o", f"{out}.png"],
        }
        for name, words in jobs.items():
            times[name].append(_command(*words))
    rows = [[name, *map(duration, pair)] for name, pair in times.items()]
    return Table("Commands, as the input grows", ["command", "400 people", "4,000 people"], rows)


def _others(work):
    (models, probes), out = work.lists("london"), work.scratch / "other"
    sets, page = ["--gallery", models, "--probes", probes], ["--report", f"{out}.html"]
    few, orl = ["--gallery", models, "--probes", work.probe_list(10)], work.lists("orl")
    files = [entry.source for entry in c40face.collect(work.probe_list(102))]
    rows = [f"{a},{b},0" for a, b in zip(files[::2], files[1::2], strict=True)]
    (pairs := work.scratch / "pairs.csv").write_text("\n".join(["first,second,same", *rows]))
    photo, goal = _photograph(work), ["--method", "jets", "--rate", "20/s", "--deadline", "300ms"]
    jobs = {
        "demo": ["demo"],
        "verify, two 12 MP JPEGs": ["verify", photo, photo],
        "identify, twenty 12 MP JPEGs": [
            "identify",
            work.gallery_file(102, "views"),
            *[photo] * 20,
        ],
        "evaluate --report, 306 probes": ["evaluate", *sets, *page, "--timing", f"{out}.json"],
        "evaluate --folds 10, 40 people": ["evaluate", *orl, "--folds", 10],
        "evaluate --pairs, 51 pairs": ["evaluate", "--pairs", pairs],
        "features, 306 images": ["features", probes, "-o", f"{out}.npz"],
        "compare --report, 2 timings": ["compare", f"{out}.json", f"{out}.json", *page],
        "sweep, 3 boards, 306 probes": ["sweep", *sets, "--boards", "ring:2,ring:8,mesh:4x4"],
        "sweep, a search up to hundreds of nodes": ["sweep", *sets, *goal],
        "experiments, jets, 10 probes": ["experiments", *few, *page],
        "experiments, multistage, 306 probes": ["experiments", *sets, "--method", "multistage"],
    }
    rows = [[name, duration(_command(*words))] for name, words in jobs.items()]
    return Table("Other commands", ["with 102 models, unless it says otherwise", "time"], rows)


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


PARTS = {part.__name__: part for part in (galleries, memory, board_sizes, commands, faults)}
