import json
from dataclasses import replace

import numpy as np
import pytest

import c40face
from c40face.errors import InputError, UsageError
from c40face.pipeline import heads
from c40face.pipeline.papers.wiskott import conditions, shortlists
from c40face.pipeline.papers.wiskott.claims import Outcomes
from c40face.pipeline.papers.wiskott.distortions import Warp, cluttered, off_centre, resized
from c40face.pipeline.papers.wiskott.variants import PATCH_NAMES, ROWS, AllVariants
from c40face.pipeline.sources.frames import Frames

GALLERY, PROBES = heads.database(8, poses=("expression", "turned-22"))
OUTSIDER = heads.database(9)[0][-1]
OPTIONS = {
    "phase/amplitude": {},
    "sparse": {"sparse": True},
    "phase/phase": {"recognise": "phase"},
    "amplitude/amplitude": {"match": "amplitude"},
    "amplitude/phase": {"match": "amplitude", "recognise": "phase"},
    "average": {"scheme": "average"},
    "bunch graph": {"graph": "bunch"},
    "arbitrary model": {"graph": "arbitrary", "outsider": OUTSIDER},
}


@pytest.fixture(scope="module")
def findings():
    stranger = c40face.Entry(OUTSIDER.source, "stranger", "nobody", "expression")
    broken = c40face.Entry(np.zeros((64, 64), np.uint8), "blank", "head-000", "expression")
    probes = [*PROBES, GALLERY[0], stranger, broken]
    return c40face.experiments(GALLERY, probes, frame="whole", board="ring:3", batch=5)


def test_the_shared_pass_gives_each_variant_its_own_scores():
    frames = Frames.of(np.array([probe.source for probe in PROBES[-2:]]))
    method = AllVariants(outsider=OUTSIDER)
    driver = c40face.Recogniser(GALLERY, method=method, frame="whole", board="ring:3").driver
    shared = driver.run("variants", frames, False)
    for row, column in np.ndindex(shared.shape[2:]):
        options = {"patch": PATCH_NAMES[column], **OPTIONS[ROWS[row]]}
        alone = c40face.Recogniser(GALLERY, method="jets", frame="whole", **options)
        assert (alone.driver.run("answer", frames, None) == shared[..., row, column]).all(), options


def test_cells_are_what_evaluate_gives(findings):
    rates = findings.rates["turned-22"]

    def rank1(gallery=GALLERY, probes=PROBES[8:], **options):
        return c40face.evaluate(gallery, probes, frame="whole", **options).rank1

    assert rates["average"][4].value == rank1(scheme="average", patch=5)
    assert rates["bunch"][0].value == rank1(method="bunch")
    held_out = {"graph": "arbitrary", "outsider": GALLERY[-1], "patch": "all"}
    assert rates["arbitrary model"][-1].value == rank1(GALLERY[:-1], PROBES[8:-1], **held_out)


def test_no_probe_is_dropped_in_silence(findings):
    rate = findings.rates["expression"]["phase/amplitude"][2]
    assert (rate.trials, rate.value) == (9, 8 / 9)
    assert sorted(findings.left_out) == [GALLERY[0].name, "stranger"]
    assert [skipped.probe for skipped in findings.skipped] == ["blank"]


def test_the_result_says_what_it_rests_on(findings):
    text = str(findings)
    assert "aligned by landmarks" in text
    assert "last, of head-007" in text
    plain = json.loads(json.dumps(findings.to_json(), allow_nan=False))
    assert plain["clutter"]["expression"]["sparse"][0]["trials"] == 9
    errors = plain["correspondence_errors"]["rendered heads, expression"]
    assert errors["bunch"][0] < errors["individual models"][2] < errors["arbitrary model"][-1]


def test_wrong_calls():
    with pytest.raises(InputError, match="two people"):
        c40face.experiments(GALLERY[:1], PROBES)
    with pytest.raises(UsageError, match="no option `transform`"):
        c40face.experiments(GALLERY, PROBES, method="jets", transform="pca")


def test_a_warp_moves_a_spot_to_where_it_says():
    y, x = np.indices((128, 128))
    spot = (250 * np.exp(-((x - 40) ** 2 + (y - 90) ** 2) / 8)).astype(np.uint8)
    warp = Warp.random(3)
    weights = warp.of(spot).astype(float)
    centre = [np.average(axis, weights=weights) for axis in (x, y)]
    assert warp.moved(np.array([40.0, 90.0])) == pytest.approx(centre, abs=0.1)


def test_clutter_spares_the_head():
    scene, plain = cluttered(GALLERY[0].source, 1), GALLERY[0].source
    assert (scene[24:104, 34:94] == plain[24:104, 34:94]).all()
    assert scene[:, :12].std() > 10 * plain[:100, :12].std()


def test_a_face_off_centre_is_moved_whole_and_only_its_surroundings_differ():
    plain = GALLERY[0].source
    wall, scene = (off_centre(plain, 1, clutter) for clutter in (False, True))
    moves = [
        (x, y)
        for x in range(-20, 21)
        for y in range(-20, 21)
        if (np.roll(scene, (-y, -x), (0, 1))[34:94, 40:88] == plain[34:94, 40:88]).all()
    ]
    assert len(moves) == 1 and 9 < np.hypot(*moves[0]) < 21
    assert 0.35 < np.mean(wall == scene) < 0.5 and scene[wall != scene].std() > 40


def test_a_person_has_one_size_as_model_and_as_probe_and_their_grid_follows():
    scales = [resized(person).scale for person in range(100)]
    assert 1.45 < max(scales) / min(scales) <= 1.5
    bare = [replace(entry, landmarks=None) for entry in GALLERY]
    for gallery in (GALLERY, bare):
        plain = c40face.Recogniser(gallery, method="jets", frame="whole")
        sized = c40face.Recogniser(conditions.with_sizes(plain), method="jets")
        before, after = (np.ptp(r.grids(np.arange(8)), axis=(1, 2))[:, 0] for r in (plain, sized))
        assert after / before == pytest.approx(scales[:8], abs=0.01)
    probe = conditions.changed(conditions.OWN_SIZES, Frames.of(GALLERY[3].source[None]), [3])
    assert (probe.pixels[0] == sized.gallery.frame(3)).all()


def test_a_shortlist_is_refined_and_nobody_else():
    fast, fine = np.zeros((2, 1, 4, 7))
    fast[0, :, -1], fine[0, :, 2] = [0.1, 0.9, 0.5, 0.7], [0.9, 0.6, 0.8, 0.7]
    found = shortlists.scores({"amplitude/amplitude": fast, "phase/amplitude": fine})
    assert found["no constraint"][0].argmax(axis=0).tolist() == [1, 3, 2]


def test_shortlists_cost_what_the_board_charges(findings):
    def cycles(**options):
        recogniser = c40face.Recogniser(GALLERY, frame="whole", exhaustive=True, **options)
        recogniser.identify(PROBES[0], threshold=0)
        return recogniser.timing().stage("match").cycles

    costs, full = findings.shortlists, cycles(method="jets")
    first = cycles(match="amplitude", patch="all")
    assert costs.lengths == [1, 2, 3, 5] and costs.full == pytest.approx(full, rel=0.01)
    assert costs.cycles["no constraint"][3] == pytest.approx(first + 5 / 8 * full, rel=0.01)


@pytest.mark.parametrize(("people", "holds"), [(6, True), (5, False), (1, False)])
def test_a_claim_needs_enough_people_and_not_just_probes(people, holds):
    outcomes = Outcomes(np.arange(30) % people, np.zeros(30), {})
    assert outcomes.beats("", np.ones(30), np.zeros(30), "").holds == holds
    assert not outcomes.beats("", np.zeros(30), np.ones(30), "").holds


def test_the_claims_come_first_and_dynamic_links_join_table_4(findings):
    tables = {table.title: table for table in findings.tables()}
    assert next(iter(tables)) == "The paper's claims" and len(findings.findings) >= 14
    table = tables["Table 4, against the elastic systems"]
    column = list(table.columns).index("links by activity")
    assert [row[column] for row in table.rows[-3:]] == ["92", "66", "85"]
    evaluated = c40face.evaluate(GALLERY, PROBES[8:], frame="whole", fitness="activity")
    assert findings.rates["turned-22"]["links by activity"][0].value == evaluated.rank1
    assert set(findings.conditions) == set(conditions.CONDITIONS)
