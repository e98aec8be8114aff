"""The steps of a `race`: the layers move, models drop out, and each node makes its offer."""

from typing import Any

import numpy as np

from c40face.kernels.jets import layers, links
from c40face.kernels.jets.layers import CELLS, DRIVE, FIRING, IMAGE_CELLS, INPUT, MODEL_CELLS, STEP
from c40face.kernels.jets.links import (
    BY_IMAGE,
    ENDS,
    FAN,
    FIRST,
    IMAGE,
    LANES,
    MODEL,
    TO_IMAGE,
    TO_MODEL,
    TOGETHER,
    at,
)
from c40face.kernels.jit import inlined, kernel
from c40face.kernels.simd.vectors import (
    element,
    fma,
    full,
    load,
    maximum,
    store,
    total,
    where,
)

# The words of an offer: the input I of each of the image's neurons; σ(h) of each model neuron; r F;
# and the highest and lowest number of a person who is left. The lowest is counted back from the
# last person, so that a maximum finds it too.
_COMMON, _FITTEST, _HIGHEST, _LOWEST, OFFER = IMAGE, *range(IMAGE + MODEL, IMAGE + MODEL + 4)
_LAST_PERSON = 2**24 - 1  # the largest whole number that a float32 holds exactly
# A model's rows: h, s, σ(h) and I of its neurons; Σσ(h), F, r; and when it dropped out, or 0.
_H, _S, _FIRING, _INPUT = range(0, 4 * MODEL, MODEL)
_SUM, _F, R, DROPPED, ROWS = range(4 * MODEL, 4 * MODEL + 5)
IMAGE_SHEET, MODEL_SHEET = range(2)
# What a node counts. `race` gives the work of each.
_NODE, _IMAGE_FIRES, _MODEL, _MODEL_FIRES, _VISIT, _LEARNING, _CHANGE = range(7)


@kernel
def run(
    rules: Any,
    probes: np.ndarray,
    heard: np.ndarray,
    count: int,
    blocks: np.ndarray,
    models: np.ndarray,
    sheets: np.ndarray,
    lanes: np.ndarray,
    taken: np.ndarray,
    over: np.ndarray,
    room: np.ndarray,
    visits: np.ndarray,
    offers: np.ndarray,
    counts: np.ndarray,
) -> None:
    for j in range(len(probes)):
        probe, told = probes[j], heard[j]
        own, layer, mine, counted = models[probe], sheets[probe], blocks[probe], counts[j]
        for _ in range(count):
            step = taken[probe]
            decided = told[_HIGHEST] + told[_LOWEST] == _LAST_PERSON and step > rules.settling
            if (decided and not rules.endless) or step >= rules.limit:
                over[probe] = True
                break
            _advance(rules, step, told, mine, own, layer, lanes[1], room, visits, counted)
            told = offers[j, 0]
            _offer(mine, own, lanes, room, offers[j], counted)
            taken[probe] += 1


@inlined
def _advance(
    rules: Any,
    step: int,
    heard: np.ndarray,
    blocks: np.ndarray,
    models: np.ndarray,
    sheets: np.ndarray,
    nodes: np.ndarray,
    room: np.ndarray,
    visits: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Move all layers on by a step."""
    image, common, racing = sheets[IMAGE_SHEET], sheets[MODEL_SHEET], step >= rules.settling
    for m in range(MODEL):
        common[FIRING, MODEL_CELLS[m]] = heard[_COMMON + m]
    layers.attend(common, links.SIDE)
    visited = firing = 0
    for i in range(IMAGE):  # only the links of active neurons carry anything
        cell = IMAGE_CELLS[i]
        image[INPUT, cell] = heard[i]
        if image[FIRING, cell] > 0:
            for k in range(FIRST[i], FIRST[i + 1]):
                visits[visited, 0], visits[visited, 1] = BY_IMAGE[k], FIRING * CELLS + cell
                visited += 1
    changing = racing and (step + 1 - rules.settling) % rules.period == 0
    for b in range(len(models)):
        block, own, left = blocks[b], models[b], 0
        for lane in range(LANES):
            if own[R, lane] > 0 and (not racing or _stays(rules, step, heard, own, lane)):
                node, left = nodes[b * LANES + lane], left + 1
                counts[node, _MODEL] += 1
                counts[node, _VISIT] += visited
                counts[node, _LEARNING] += visited * racing
                counts[node, _CHANGE] += changing
        if left:
            _take_input(block, own, image, visits, visited, racing)
            _fire(own, common, rules.by_input)
        else:
            store(own, _SUM * LANES, full(0.0, LANES))
        if left and changing:
            links.change(block, rules.growth * STEP, room)
    layers.advance_image(image)
    for cell in range(CELLS):
        firing += element(image, FIRING * CELLS + cell) > 0
    for node in range(len(counts)):
        counts[node, _NODE] += 1
        counts[node, _IMAGE_FIRES] += firing


@inlined
def _stays(rules: Any, step: int, heard: np.ndarray, own: np.ndarray, lane: int) -> bool:
    """Move a model's r on. If it drops out, r becomes 0, and the moment is noted."""
    r = own[R, lane]
    later = np.float32(r + STEP * rules.rate * r * (own[_F, lane] - heard[_FITTEST]))
    if later < 0.5:
        own[DROPPED, lane], later = step + (r - 0.5) / (r - later), np.float32(0)
    own[R, lane] = later
    return bool(later > 0)


@inlined
def _take_input(
    block: np.ndarray,
    own: np.ndarray,
    image: np.ndarray,
    visits: np.ndarray,
    visited: int,
    racing: bool,
) -> None:
    """Set each model neuron's I, and note which links fire at both ends."""
    for m in range(MODEL):
        store(own, (_INPUT + m) * LANES, full(0.0, LANES))
    for k in range(visited):
        link, there = element(visits, 2 * k), element(image, element(visits, 2 * k + 1))
        m = link // FAN
        carried = load(block, at(TO_MODEL, link), LANES) * there
        store(own, (_INPUT + m) * LANES, maximum(carried, _get(own, _INPUT + m)))
        if racing:
            so_far = load(block, at(TOGETHER, link), LANES)
            store(block, at(TOGETHER, link), fma(_get(own, _FIRING + m), there, so_far))


@inlined
def _fire(own: np.ndarray, common: np.ndarray, by_input: bool) -> None:
    """One step of a block's layers. Those that have dropped out fall silent."""
    left, before = _get(own, R) > 0.0, _get(own, _SUM)
    firing = fed = full(0.0, LANES)
    for m in range(MODEL):
        cell, given = element(MODEL_CELLS, m), _get(own, _INPUT + m)
        drive = full(element(common, DRIVE * CELLS + cell), LANES)
        h, s = layers.moved(_get(own, _H + m), _get(own, _S + m), drive, before, given)
        fires = where(left, layers.squashed(h), 0.0)
        store(own, (_H + m) * LANES, h)
        store(own, (_S + m) * LANES, s)
        store(own, (_FIRING + m) * LANES, fires)
        firing, fed = firing + fires, fma(given, element(common, FIRING * CELLS + cell), fed)
    store(own, _SUM * LANES, firing)
    store(own, _F * LANES, fed if by_input else firing)


@inlined
def _offer(
    blocks: np.ndarray,
    models: np.ndarray,
    lanes: np.ndarray,
    best: np.ndarray,
    offers: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Fill each node's offer with the maxima over its models.

    `best` gathers them lane by lane, until the next block's lanes belong to other nodes.
    """
    for i in range(offers.size):
        offers.flat[i] = 0
    for i in range(IMAGE + MODEL):
        store(best, i * LANES, full(0.0, LANES))
    for b in range(len(models)):
        block, own, first = blocks[b], models[b], b * LANES
        left = same_nodes = 0
        for lane in range(LANES):
            person, node = lanes[0, first + lane], lanes[1, first + lane]
            same_nodes += b + 1 < len(models) and node == lanes[1, first + LANES + lane]
            if own[R, lane] > 0:
                left += 1
                offers[node, _FITTEST] = max(offers[node, _FITTEST], own[R, lane] * own[_F, lane])
                offers[node, _HIGHEST] = max(offers[node, _HIGHEST], person)
                offers[node, _LOWEST] = max(offers[node, _LOWEST], _LAST_PERSON - person)
        active = full(0.0, LANES)
        for m in range(MODEL if left else 0):
            fires = _get(own, _FIRING + m)
            if total(fires) > 0:
                active = active + where(fires > 0.0, 1.0, full(0.0, LANES))
                _raise(best, _COMMON + m, fires)
                for link in range(m * FAN, (m + 1) * FAN):
                    carried = load(block, at(TO_IMAGE, link), LANES) * fires
                    _raise(best, element(ENDS, link), carried)
        store(own, _INPUT * LANES, active)  # this row is free until the next step
        for lane in range(LANES):
            counts[lanes[1, first + lane], _MODEL_FIRES] += own[_INPUT, lane]
        if same_nodes == LANES:
            continue
        for i in range(IMAGE + MODEL):
            if total(_get(best, i)) > 0:
                for lane in range(LANES):
                    node = element(lanes, lanes.shape[1] + first + lane)
                    offers[node, i] = max(offers[node, i], element(best, i * LANES + lane))
                store(best, i * LANES, full(0.0, LANES))


@inlined
def _get(rows: np.ndarray, row: int) -> Any:
    return load(rows, row * LANES, LANES)


@inlined
def _raise(rows: np.ndarray, row: int, values: Any) -> None:
    store(rows, row * LANES, maximum(values, _get(rows, row)))
