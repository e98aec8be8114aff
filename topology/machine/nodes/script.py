"""Running a script's `main` as a node program, for a command that only the first rank runs."""

import sys
import traceback
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any

from c40face.errors import InputError
from c40face.topology.machine.leader import Twinned, everywhere
from c40face.topology.machine.nodes.results import Run
from c40face.topology.machine.nodes.rounds import Rounds

MODULE = "c40face_script"  # so that the script's `if __name__ == "__main__":` does not run


class Script(Twinned):
    """A user's Python file, which every rank loads."""

    @everywhere
    def run(self, file: str, source: bytes, board: Any, args: tuple[str, ...]) -> Run:
        """Call `main(node, *args)` on every node."""
        machine = Rounds(board, self.ranks)
        main = _main(file, source, args)
        # The command has silenced the other ranks, but their nodes may have things to say.
        streams = (sys.__stdout__, sys.__stderr__) if self.ranks.rank else (sys.stdout, sys.stderr)
        with redirect_stdout(streams[0]), redirect_stderr(streams[1]):
            return machine.run(main, args)


def _main(file: str, source: bytes, args: tuple[str, ...]) -> Any:
    """Load the script as Python would, with its folder on the path, and find its `main`."""
    module = sys.modules[MODULE] = ModuleType(MODULE)
    module.__file__, sys.argv = file, [file, *args]
    sys.path.insert(0, str(Path(file).resolve().parent))
    try:
        exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        theirs = error.__traceback__ and error.__traceback__.tb_next
        trace = "".join(traceback.format_exception(type(error), error, theirs))
        raise InputError(f"{file}: cannot be loaded:\n{trace.rstrip()}") from error
    if not callable(main := getattr(module, "main", None)):
        raise InputError(f"{file}: has no function `main`. Write the program as `def main(node):`")
    return main
