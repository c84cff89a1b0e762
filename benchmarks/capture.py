"""How the time and the requests of a capture grow with the project, on the sandbox.

    python -m benchmarks.capture [OBJECTS]

The project has nodes of five objects, as the ten-node workload has. It is captured with `--out` and with
`-t`, each into an empty state. Exits with 1 if ten times the objects take more than twelve times as much.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import SETPOINT, clean_environment, cost_of, verdict
from benchmarks.runners import WORKLOADS, Setpoint
from setpoint.sandbox.server import Sandbox

PER_NODE = 5


def measure(objects):
    costs, nodes = {}, objects // PER_NODE
    with Sandbox().in_thread() as sandbox, tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        Setpoint("app", sandbox.cloud_config(), folder).run("create", nodes)
        template = ["-t", WORKLOADS / "app.yaml", "--parameter", f"count={nodes}"]
        for way, words in (("--out", ["--out", folder]), ("-t", template)):
            variables = clean_environment(**sandbox.environ(), SETPOINT_STATE=folder / f"state{way}.db")
            sandbox.requests.clear()
            cost = costs[way] = cost_of([SETPOINT, "capture", "bench", *words, "--yes"], env=variables)
            cost.requests = len(sandbox.requests)
            print(
                f"{objects:6} {way:6}{cost.seconds:7.1f} s{cost.megabytes:5.0f} MB{cost.requests:7} requests",
                flush=True,
            )
    return costs


if __name__ == "__main__":
    most = int(sys.argv[1]) if sys.argv[1:] else 5000
    small, large = measure(most // 10), measure(most)
    met = [
        verdict(f"{way}, growth of {what}", getattr(large[way], what) / getattr(small[way], what), at_most=12)
        for way in small
        for what in ("seconds", "requests")
    ]
    sys.exit(not all(met))
