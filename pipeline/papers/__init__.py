"""Repeating either paper's experiments."""

from importlib import import_module
from typing import Any

from c40face.errors import UsageError
from c40face.pipeline.recogniser.api import gallery_and_probes
from c40face.pipeline.sources import Images
from c40face.topology.machine.leader import led

_COMMON = {"board", "frame", "progress"}
# Each paper's method, its folder, and the options of its experiments.
PAPERS = {
    "jets": ("wiskott", {"outsider", "tables_only", "mapping", "batch"}),
    "multistage": ("grudin", {"transform"}),
}


@led
def experiments(
    gallery: Images,
    probes: "Images | None" = None,
    *,
    split: int | None = None,
    method: str | None = None,
    **options: Any,
) -> Any:
    """The Wiskott paper's tables, or with `method="multistage"` a test of Grudin's claims.

    `split` stands in for `probes`, as in `evaluate`. Both take `board`, `frame` and `progress`;
    `wiskott.experiments` and `grudin.experiments` describe their other options and their results.
    """
    options = {name: value for name, value in options.items() if value is not None}
    method = method or ("multistage" if "transform" in options else "jets")
    if method not in PAPERS:
        raise UsageError(f"there are experiments for {' and '.join(PAPERS)}, not for {method!r}")
    folder, own = PAPERS[method]
    if unknown := sorted(options.keys() - _COMMON - own):
        raise UsageError(f"the experiments of {method} have no option `{unknown[0]}`")
    run = import_module(f"{__name__}.{folder}").experiments
    return run(*gallery_and_probes(gallery, probes, split), **options)
