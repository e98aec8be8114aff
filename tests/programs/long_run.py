"""Prints the answers and emulated times of many small batches, whose replay the ranks share.

The probes are the files in the working folder. An argument names another for the other ranks.
"""

import json
import os
import sys
from pathlib import Path

import c40face
from c40face.pipeline import heads
from c40face.topology.clock import batches
from c40face.topology.machine.ranks import Ranks

batches.OTHER_PIECES = 1000  # past these, any rank may replay a batch
rank, probes = Ranks.world().rank, sorted(Path().iterdir())
if rank and sys.argv[1:]:
    os.chdir(sys.argv[1])
found = {}
for method in ("multistage", "jets"):
    gallery, _ = heads.database(4)
    recogniser = c40face.Recogniser(gallery, method=method, board="mesh:2x3", batch=2)
    answers = [recogniser.identify(probes[:count]).to_json() for count in (None, 7)]
    timing = recogniser.timing().to_json()
    stages = {(s.pop("name"), s.pop("level", 0)): s for s in timing["stages"] + timing["levels"]}
    times = {key: timing[key] for key in timing if not key.startswith(("host", "rank", "oversub"))}
    times["stages"] = times["levels"] = {
        str(key): stage | {"host_seconds": 0} for key, stage in stages.items() if stage["cycles"]
    }
    found[method] = answers, times
if rank == 0:
    print(json.dumps(found))
