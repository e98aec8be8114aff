"""How --help is laid out: options in sections, and then the terms that the page has used."""

import re
from collections import defaultdict
from typing import Any

import click

SECTIONS = OWN, IMAGES, METHOD, BOARD, OUTPUT = "Options", "Images", "Method", "Board", "Output"
TERMS = {
    "IMAGES": "Image files, folders or CSV lists. A folder has a sub-folder or a file for each "
    "person. A list has the columns path,person.",
    "gallery": "The known people: a file that `c40face enroll` wrote, or IMAGES.",
    "model": "One image of a person in the gallery.",
    "probe": "An image to recognise.",
    "frame": "The 128 × 128 grey pixels of a face, on which every method works.",
    "jet": "The responses of 40 Gabor wavelets at one point of a face.",
    "node": "One emulated DSP of the board.",
    "rank": "One MPI process. It emulates one node or several.",
    "host": "A computer that c40face runs on.",
}


class SectionedOption(click.Option):
    """An option that is listed under a `section`. Its range shows only if a value is refused."""

    def __init__(self, *names: Any, section: str = OWN, **settings: Any) -> None:
        super().__init__(*names, **settings)
        self.section = section

    def get_help_extra(self, context: click.Context) -> Any:
        return {k: text for k, text in super().get_help_extra(context).items() if k != "range"}


class Command(click.Command):
    def format_options(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        rows = defaultdict(list)
        for parameter in self.get_params(context):
            if isinstance(parameter, click.Option) and (row := parameter.get_help_record(context)):
                rows[getattr(parameter, "section", OWN)].append(row)
        for section in filter(rows.get, SECTIONS):
            with formatter.section(section):
                formatter.write_dl(rows[section], col_max=22)

    def format_epilog(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        page = formatter.getvalue()
        if used := [row for row in TERMS.items() if re.search(rf" {row[0]}s?[ .,\n]", page)]:
            with formatter.section("Terms"):
                formatter.write_dl(used)
