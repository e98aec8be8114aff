import click

import c40face
from c40face.run.commands import console, options
from c40face.run.commands.helptext import Command


@click.command(cls=Command)
@click.argument("matrix")
@options.option(
    "--transform",
    type=click.Choice(["scalar", "identity"], case_sensitive=False),
    default="scalar",
    show_default=True,
    help="How each row is clustered: scalar adds up numbers that are close to each other, and "
    "identity leaves them as they are.",
)
def command(matrix: str, transform: str) -> None:
    """Follow Grudin's multistage network level by level, on a small matrix of your own.

    MATRIX has a slash between its rows. Each row is one channel of the network's input.

    \b
    Example:
      c40face step "1 2 3 / 4 5 6 / 7 8 9" --transform identity
    """
    console.show(c40face.step(matrix, transform))
