from typing import Any

import click

import c40face
from c40face.run.commands import console, methods, options
from c40face.run.commands.helptext import Command


@click.command(cls=Command)
@click.argument("image")
@click.argument("other")
@options.option(
    "--person", metavar="NAME", help="Compare IMAGE with this person. OTHER is then a gallery file."
)
@options.threshold
@methods.recogniser
@options.outputs
def command(
    image: str, other: str, person: str | None, threshold: float | None, **settings: Any
) -> None:
    """Tell whether IMAGE shows the same person as the image OTHER.

    The verdict is "the same person", "not shown to be the same" or "cannot tell", with the reason.
    The exit status is 0 whatever the verdict.

    \b
    Examples:
      c40face verify new.jpg old.jpg
      c40face verify new.jpg staff.gallery --person ada
    """
    outputs = options.take_outputs(settings)
    with console.progress() as progress:
        result = c40face.verify(
            image, other, person=person, threshold=threshold, progress=progress, **settings
        )

    def page(pages: Any) -> dict[str, Any]:
        from c40face.pipeline.recogniser.api import claimed

        recogniser = c40face.Recogniser(claimed(other, person), **settings)
        (match,) = c40face.explain_matches(recogniser, image)
        return pages.verified(result, match)

    console.deliver(result, "Verification", page=page, **outputs)
