"""Installing as a user does. The tests marked `install` download a lot: `make test-install`."""

import json
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from support import run

ROOT = Path(__file__).parents[1]
LAYERS = ("kernels", "topology", "pipeline", "run")
SYSTEM_MPIRUN = Path("/usr/bin/mpirun")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    for layer in LAYERS:
        shutil.copytree(ROOT / layer, folder / layer, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, folder)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_file_of_the_product(wheel):
    expected = {
        "c40face/" + path.relative_to(ROOT).as_posix().removeprefix("run/root/")
        for layer in LAYERS
        for path in (ROOT / layer).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert {
        name for name in zipfile.ZipFile(wheel).namelist() if name.startswith("c40face/")
    } == expected


@pytest.mark.install
@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("mpi", ["mpich", "openmpi", "system", "none"])
def test_the_demo_runs_in_a_clean_environment(wheel, tmp_path, source, mpi):
    if mpi == "system" and not SYSTEM_MPIRUN.exists():
        pytest.skip("needs the system's own MPI")
    scripts, extra = tmp_path / "venv/bin", f"[{mpi}]" * ("mpi" in mpi)
    url = wheel.as_uri() if source == "wheel" else f"git+file://localhost{ROOT}"
    run(sys.executable, "-m", "venv", scripts.parent)
    run(scripts / "pip", "install", "--no-compile", f"c40face{extra} @ {url}", timeout=900)

    start = {"system": [SYSTEM_MPIRUN, "-n", 2], "none": []}.get(mpi, [scripts / "mpirun", "-n", 2])
    env = {"PATH": f"{scripts}:/usr/bin:/bin"}
    env |= {"MPI4PY_LIBMPI": "/nowhere/libmpi.so"} if mpi == "none" else {}
    command = scripts / "c40face", "demo", "--board", "hydra", "--report", "demo.html", "--json"
    done = run(*start, *command, "--timing", "timing.json", cwd=tmp_path, env=env)
    assert json.loads(done.stdout)["rank1"] > 0.9
    assert json.loads((tmp_path / "timing.json").read_text())["ranks"] == (2 if start else 1)
    assert "<svg" in (tmp_path / "demo.html").read_text()
    shutil.rmtree(scripts.parent)
