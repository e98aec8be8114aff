"""Classic face recognisers on emulated boards of TMS320C40 DSPs."""

from typing import Any

__version__ = "0.1.0"

# Each module's public names. It is imported when one of them is first used.
_NAMES = {
    "errors": "C40FaceError InputError UsageError",
    "pipeline": "heads",
    "pipeline.evaluation": "Evaluation",
    "pipeline.evaluation.saved": "compare",
    "pipeline.evaluation.several": "evaluate",
    "pipeline.evaluation.advice": "advise",
    "pipeline.evaluation.sweep": "sweep",
    "pipeline.multistage.analysis": "analyse",
    "pipeline.multistage.stepper": "step",
    "pipeline.multistage.transform": "Transform",
    "pipeline.papers": "experiments",
    "pipeline.recogniser": "Recogniser",
    "pipeline.recogniser.api": "identify verify",
    "pipeline.recogniser.enrolment": "enroll",
    "pipeline.recogniser.export": "features",
    "pipeline.recogniser.simple": "SimpleMethod",
    "pipeline.sources": "Entry collect",
    "pipeline.upkeep": "list_people remove_people",
    "run.contact_sheet": "contact_sheet",
    "run.demo": "demo",
    "run.doctor": "doctor",
    "run.graph_figures": "explain_matches matches_figure",
    "run.multistage_figures": "face_figures",
    "run.report": "write_report",
    "topology.board": "Board",
    "topology.catalogue": "load_board",
    "topology.clock.counting": "cycles",
    "topology.machine": "Machine",
    "topology.machine.nodes": "Deadlock NodeError emulate",
    "topology.machine.ranks": "RankError",
    "topology.rows": "Rows",
    "topology.sharing": "DoesNotFit owners shard",
    "topology.timeline": "timeline_svg",
    "topology.timing": "Timing",
    "topology.trace": "chrome_trace",
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'c40face' has no attribute {name!r}")
    return getattr(__import__(f"c40face.{_HOMES[name]}", fromlist=[name]), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
