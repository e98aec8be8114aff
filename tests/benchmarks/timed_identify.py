"""Prints the seconds to load a gallery and to identify a list, and all ranks' peak memory.

Arguments: GALLERY PROBES METHOD ROUNDS [BOARD]
"""

import json
import resource
import sys
import time

import c40face
from c40face.topology.machine.ranks import Ranks


def resident():
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


gallery, probes, method, rounds, board = [*sys.argv[1:], None][:5]
start = time.perf_counter()
recogniser = c40face.Recogniser(gallery, method=method, board=board)
loading, times = time.perf_counter() - start, []
for _ in range(int(rounds)):
    start = time.perf_counter()
    recogniser.identify(probes)
    times.append(time.perf_counter() - start)
if memory := Ranks.world().collect(resident()):
    print(json.dumps({"loading": loading, "seconds": min(times), "bytes": sum(memory)}))
