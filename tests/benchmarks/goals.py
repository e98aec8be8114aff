"""The speed goals, each timed beside its baseline."""

import compileall
import json
import re
import sys
from functools import partial
from pathlib import Path

import baselines
import numpy as np
from measure import Row, fastest, process, sgemm_rate

import c40face
from c40face.kernels.jets import bound, matching, wavelets
from c40face.pipeline.graphs import grids
from c40face.pipeline.sources.frames import Frames
from graphs import PLACES, grid_jets
from support import BIN

PHASE_FLOPS = 40 * 37  # for each wavelet, a multiply-add counting as two
CPU_PROBES = 10_000
TIMED_IDENTIFY = Path(__file__).with_name("timed_identify.py")


def pixels(entries):
    return np.array([entry.source for entry in entries])


def loaded(gallery, method="jets", **options):
    return c40face.Recogniser(gallery, method=method, frame="whole", **options)


def kernels(work):
    image, bank, places = pixels(work.probes[:1]), baselines.fft_bank(), PLACES
    convolve = partial(grid_jets, image, grids.IMAGE_X, grids.IMAGE_Y)
    ours, theirs = fastest(lambda: [convolve() for _ in range(20)], lambda: bank(image[0]))
    pairs = wavelets.tap_pairs()
    flops = 2 * pairs * (16 * 128 * wavelets.X_FILTERS + 16 * 17 * 32)  # along x, and along y
    yield Row("jets of one image", ours / 20, "scipy.fft bank", theirs, 10, 20, flops=flops)

    # The exact best score, as the product finds it: the bound for all, then floats for the best.
    probe = convolve()
    models = grid_jets(pixels(work.gallery(1024)), *[grids.centred(10)] * 2)
    jets, store = models.swapaxes(1, 2).reshape(1024, 100, 80), bound.blocks(1024, 100, 40)
    bound.put(store, np.arange(1024), bound.quantise(jets, 40))

    def exact(chosen, match):
        tasks, variants = (
            np.array([(0, 100 * m, 0, 100) for m in chosen]),
            [matching.Variant(3, match=match)],
        )
        sums, _ = matching.sums(probe, jets.reshape(-1, 2, 40), places, tasks, variants)
        return matching.scores(sums, variants, places)[0]

    def amplitudes():
        rounded = bound.quantise(probe.reshape(1, 16, 17, 80), 40)
        bounds = bound.scores(rounded, store, places, 3)[0][0]
        return exact(np.flatnonzero(bounds > bounds.max() - 4e-4), matching.AMPLITUDE).max()

    blas = partial(baselines.blas_matching(models[..., 0, :]), probe[0, :, :, 0])
    assert abs(amplitudes() - blas().max()) < 1e-5
    ours, theirs = (t / 1024 for t in fastest(amplitudes, blas))
    yield Row("amplitude matching, a model", ours, "BLAS and numpy", theirs, 4, 8, flops=5600 * 80)

    ours = fastest(lambda: exact(range(32), matching.PHASE))[0] / (32 * 5600)
    yield Row(
        "S_φ, a pair", ours, "2,000 SGEMM flops", 2000 / sgemm_rate(), 0.9, 1.5, flops=PHASE_FLOPS
    )


def probes(work):
    def against_lbph(count, sample):
        gallery = work.gallery(count)
        predict, jets = baselines.lbph(gallery), loaded(gallery)
        times = fastest(
            lambda: jets.identify(work.probes),
            lambda: [predict(p.source) for p in work.probes[:sample]],
        )
        return times[0] / len(work.probes), "OpenCV LBPH", times[1] / sample

    yield Row("`jets`, 102 models, smiling", *(small := against_lbph(102, 102)), 2, 4)
    jets = loaded(work.models)
    alone = fastest(lambda: [jets.identify(probe) for probe in work.probes])[0] / len(work.probes)
    yield Row("the same, one probe to a call", alone, *small[1:])
    turned = fastest(partial(jets.identify, work.turned[:102]))[0] / len(work.turned[:102])
    yield Row("`jets`, 102 models, turned", turned, *small[1:])
    yield Row("`jets`, 10,000 models, smiling", *against_lbph(10_000, 4), 3, 8)


def methods(work):
    network, bank = loaded(work.models, "multistage"), baselines.fft_bank()
    frames = Frames.of(pixels(work.gallery(network.driver.batch)))

    def patterns():
        network.driver.run("patterns", frames)

    ours, theirs = fastest(patterns, lambda: [bank(image) for image in frames.pixels[:20]])
    yield Row(
        "`multistage`, pixels to pattern vectors",
        ours / frames.count,
        "scipy.fft bank",
        theirs / 20,
        4,
        8,
    )

    systems = loaded(work.models, "dynamic-links"), loaded(work.models, exhaustive=True)
    ours, theirs = (t / 102 for t in fastest(*(partial(s.identify, work.probes) for s in systems)))
    yield Row(
        "`dynamic-links`, 102 models, smiling",
        ours,
        "jets --exhaustive",
        theirs,
        40,
        10,
        at_most=True,
    )


def timed_identify(work, ranks, *arguments):
    return json.loads(process(*work.launch(ranks), sys.executable, TIMED_IDENTIFY, *arguments)[1])


def scaling(work):
    """The same job on one board, and then on the board that each number of ranks gets unasked."""
    board, goals = f"compact:{work.ranks}", (1.7, 1.9) if work.ranks == 2 else ()
    runs = (work.ranks, board), (1, board), (1, "chain:1")
    for method, each in (("views", 1024), ("jets", 1024), ("multistage", 2000)):
        count = each * work.ranks
        job = work.gallery_file(1000, method), work.probe_list(count), method, 2
        turns = [
            [timed_identify(work, n, *job, name)["seconds"] for n, name in runs] for _ in range(2)
        ]
        many, same, single = np.min(turns, axis=0) / count
        name = f"`{method}`, {work.ranks} ranks"
        yield Row(name, float(many), "1 rank, same board", float(same), *goals)
        yield Row(name, float(many), "1 rank, one node", float(single))


def sixteen(work):
    """Few computers have 16 cores, so the CPU time of the busiest rank stands in for the time."""
    for method, goals in (("views", (9, 13)), ("jets", (9, 13)), ("multistage", (5, 10))):
        job = work.gallery_file(1000, method), work.probe_list(CPU_PROBES), "--method", method
        job += "--board", "hypercube:4", "--timing", (timing := work.scratch / "timing.json")
        process(BIN / "c40face", "identify", job[0], work.probe_list(1), *job[2:])  # to compile
        busiest = []
        for ranks in (1, 16):
            process(*work.launch(ranks), BIN / "c40face", "identify", *job)
            times = json.loads(timing.read_text())["rank_times"]
            busiest.append(max(rank["cpu_seconds"] for rank in times) / CPU_PROBES)
        yield Row(f"`{method}`, CPU time of 16 ranks", busiest[1], "1 rank", busiest[0], *goals)


def boards(work):
    for method in ("views", "jets", "multistage"):
        systems = [loaded(work.gallery(1000), method, board=b) for b in ("hypercube:6", "chain:1")]
        many, one = (t / 102 for t in fastest(*(partial(s.identify, work.probes) for s in systems)))
        yield Row(f"`{method}`, 64 nodes", many, "1 node", one, 1.5, 1.2, at_most=True)


def startup(work):
    compileall.compile_dir(Path(__file__).parents[2], rx=re.compile(r"/\."), quiet=1)  # as pip does
    for method in ("views", "jets", "multistage"):
        arguments = work.gallery_file(102, method), work.probe_list(1), "--method", method
        identify = partial(process, BIN / "c40face", "identify", *arguments)
        ours, theirs = fastest(
            identify, lambda: process(sys.executable, "-c", "import numba"), least=7
        )
        yield Row(
            f"the command `identify`, {method}", ours, "import numba", theirs, 3, 2, at_most=True
        )


PARTS = {
    part.__name__: part for part in (kernels, probes, methods, scaling, sixteen, boards, startup)
}
