"""Times c40face beside its baselines: python tests/benchmarks [PART...] [--json FILE]

The faces are those under C40FACE_DATA or, without it, rendered heads. docs/results/performance.md
explains the rows. By default it times all the goals. The exit status is 1 if one is missed.
"""

import os
import sys
from pathlib import Path

# Before numpy loads: one thread, and the kernels that BLAS itself would choose.
os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
for forced in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(forced, None)
if "--avx2" in sys.argv:  # as on a processor without AVX-512, for us and for the baselines
    os.environ |= {
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+sse4.1",
        "OPENBLAS_CORETYPE": "Haswell",
        "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
        "OPENCV_CPU_DISABLE": "AVX512-SKX",
        "OPENCV_IPP": "avx2",
    }
sys.path.insert(1, str(Path(__file__).parents[1]))

import json  # noqa: E402
import tempfile  # noqa: E402

import click  # noqa: E402
import default_method  # noqa: E402
import goals  # noqa: E402
import node_programs  # noqa: E402
import sizing  # noqa: E402
import surveys  # noqa: E402
from measure import hardware, table_of  # noqa: E402
from workloads import Workloads  # noqa: E402

goals.PARTS |= {
    part.__name__: part
    for part in (default_method.default, node_programs.nodes, sizing.counting, sizing.search)
}
surveys.PARTS["requirements"] = sizing.requirements
PARTS = goals.PARTS | surveys.PARTS


@click.command(
    help=__doc__, epilog=f"Goals: {', '.join(goals.PARTS)}. Surveys: {', '.join(surveys.PARTS)}."
)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)), metavar="[PART]...")
@click.option(
    "--json",
    "output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the rows here too.",
)
@click.option(
    "--ranks", default=2, show_default=True, help="The ranks that `scaling` compares with one."
)
@click.option(
    "--launcher",
    default="mpirun -n",
    show_default=True,
    help="What starts ranks, up to their number.",
)
@click.option(
    "--avx2", is_flag=True, expose_value=False, help="Hold c40face and the baselines to AVX2."
)
def main(parts, output, ranks, launcher):
    machine, rows, tables = hardware(), [], []
    with tempfile.TemporaryDirectory() as scratch:
        work = Workloads(Path(scratch), ranks, launcher)
        print(
            ", ".join(
                f"{name}: {value}" for name, value in (machine | {"faces": work.source}).items()
            )
        )
        for part in parts or goals.PARTS:
            print(f"Timing {part}...", file=sys.stderr, flush=True)
            if part in goals.PARTS:
                rows += PARTS[part](work)
            else:
                for table in PARTS[part](work):
                    tables.append(table)
                    print(table, flush=True)
    if rows:
        print(table_of(rows))
    if output:
        plain = {"rows": [row.to_json() for row in rows], "surveys": [vars(t) for t in tables]}
        output.write_text(json.dumps(machine | plain, indent=1))
    sys.exit(any(row.verdict == "MISSED" for row in rows))


main()
