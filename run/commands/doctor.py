import click

import c40face
from c40face.run.commands import console, options
from c40face.run.commands.helptext import Command


@click.command(cls=Command)
@options.option(
    "--compile",
    "compile_kernels",
    is_flag=True,
    help="Compile the numerical kernels now, on every host, so that no later run has to.",
)
@options.as_json
def command(compile_kernels: bool, as_json: bool) -> None:
    """Show what c40face runs with: its libraries, MPI, the ranks and hosts, and its cache.

    \b
    Example:
      mpirun -n 8 c40face doctor --compile
    """
    with console.progress():
        result = c40face.doctor(compile_kernels=compile_kernels)
    console.show(result, as_json)
