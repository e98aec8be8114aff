"""Finding out whether a launcher started this process, and starting MPI only if one did."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from c40face.errors import UsageError

# What each family of launchers calls the number of ranks, and this process's rank.
_VARIABLES = (
    ("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"),
    ("MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK"),
    ("PMI_SIZE", "PMI_RANK"),
    ("SLURM_STEP_NUM_TASKS", "SLURM_PROCID"),
)
# The launchers that set these give a rank, but not the number of ranks.
_RANK_ONLY = ("PALS_RANKID", "ALPS_APP_PE", "PMIX_RANK", "PMI_RANK", "PMI_ID")
# An `mpirun` sets one of these, and `srun` does not.
_MPIRUN = ("OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "MPI_LOCALNRANKS")


class Launch(NamedTuple):
    """Which copy this process is, and how many the launcher started, if it says."""

    rank: int = 0
    copies: int | None = 1

    @property
    def has_company(self) -> bool:
        """Whether other copies certainly exist."""
        return self.rank > 0 or max(self.copies or 1, _number("PALS_LOCAL_SIZE") or 1) > 1

    @property
    def speaks(self) -> bool:
        """Whether this copy prints before MPI starts: the first, or all if the count is unknown."""
        return self.rank == 0 or self.copies is None


def launch() -> Launch:
    """What the environment says of the launcher."""
    if _in_slurm_shell() and not os.environ.keys() & _MPIRUN:
        return Launch()
    for size, rank in _VARIABLES:
        if (copies := _number(size)) and (number := _number(rank)) is not None:
            return Launch(number, copies)
    for rank in _RANK_ONLY:
        if (number := _number(rank)) is not None:
            return Launch(number, None)
    return Launch()


def started() -> Any:
    """mpi4py's MPI module if this process has started MPI, else None."""
    mpi = sys.modules.get("mpi4py.MPI")
    return mpi if mpi and mpi.Is_initialized() else None


def library() -> Any:
    """mpi4py's MPI module, loaded but not started, or None if there is no MPI library."""
    import mpi4py

    before = mpi4py.rc.initialize
    mpi4py.rc.initialize, mpi4py.rc.finalize = False, True
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError):
        return None
    finally:
        mpi4py.rc.initialize = before
    return MPI


def world() -> Any:
    """MPI's world communicator, or None for a process on its own, which needs no MPI library."""
    launched = launch()
    if launched.copies == 1 and not started():
        return None
    if not (mpi := library()):
        raise UsageError(
            "mpirun or srun started this process, but no MPI library could be loaded. Install the "
            "`mpich` or `openmpi` extra, or load your site's MPI module"
        )
    if not started():
        if _cannot_start(mpi, launched):
            raise _mismatch(mpi)
        mpi.Init_thread()
    if launched.has_company and mpi.COMM_WORLD.size == 1:
        raise _mismatch(mpi)
    return mpi.COMM_WORLD


def _cannot_start(mpi: Any, launched: Launch) -> bool:
    """Whether the library has no way to talk to the launcher, and would abort or complain."""
    if (descriptor := _number("PMI_FD")) and not Path(f"/dev/fd/{descriptor}").is_socket():
        return True  # the variable was inherited from another launch
    offers_pmix = "PMIX_RANK" in os.environ
    vendor, version = mpi.get_vendor()
    if vendor == "Open MPI":
        return version >= (5,) and launched.has_company and not offers_pmix
    lacks_pmix = bool(re.search(r"MPICH configure:(?!.*pmi)", mpi.Get_library_version()))
    return offers_pmix and lacks_pmix and not os.environ.keys() & {"PMI_FD", "PMI_PORT"}


def _mismatch(mpi: Any) -> UsageError:
    return UsageError(
        f"the launcher does not match the MPI library ({mpi.get_vendor()[0]}), so the ranks "
        "cannot reach each other. Use the mpirun that came with this library, or give srun the "
        "right --mpi"
    )


def _in_slurm_shell() -> bool:
    """Whether this was run from the shell of `srun --pty bash`, which is task 0 of a step.

    An `srun` from that shell passes its variables on, but gives its own tasks a pipe to read.
    """
    task = _number("SLURM_TASK_PID")
    if "SLURM_PTY_PORT" not in os.environ or _number("SLURM_PROCID") or task == os.getpid():
        return False
    with suppress(OSError):
        return not Path(f"/proc/{task}/fd/0").is_fifo()
    return True


def _number(variable: str) -> int | None:
    text = os.environ.get(variable, "")
    return int(text) if text.isdecimal() else None
