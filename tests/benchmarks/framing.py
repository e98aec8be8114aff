"""What becomes of the pictures of people whom the fits left out."""

import csv

from pages import DATA

from c40face.pipeline.sources.framing import FramingError, frame_image

OUTCOMES = ("taken whole", "face found", "a bystander", "refused")


def second_half(name):
    people = [path for path in (DATA / name).iterdir() if path.is_dir()]
    people.sort(key=lambda path: path.name.zfill(9))
    return [(file, None) for person in people[len(people) // 2 :] for file in person.iterdir()]


def news():
    """Each picture, with the x of its subject's nose."""
    with (DATA / "lfw/points.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if int(row["fold"]) >= 6]
    return [(DATA / "lfw" / row["path"], float(row["nose_x"])) for row in rows]


def outcome(path, nose):
    try:
        box = frame_image(path.read_bytes(), path.name, None, "face").box
    except FramingError:
        return "refused"
    if not box:
        return "taken whole"
    return "a bystander" if nose and abs(box.x - nose) > 40 else "face found"
