"""How the time of `setpoint validate --offline` grows with the number of resources.

    python -m benchmarks.validate [RESOURCES]

Exits with 1 if ten times the resources take more than twelve times the time.
"""

import sys
import tempfile
from pathlib import Path
from statistics import fmean

from benchmarks.measuring import SETPOINT, cost_of

HEADING = """\
heat_template_version: wallaby
parameters:
  image: {type: string, default: cirros}
resources:
  net: {type: OS::Neutron::Net}
"""
PAIR = """\
  portN:
    type: OS::Neutron::Port
    properties:
      network: {get_resource: net}
  serverN:
    type: OS::Nova::Server
    properties:
      name: {list_join: ["-", [web, "N"]]}
      image: {get_param: image}
      flavor: m1.tiny
      networks: [{port: {get_resource: portN}}]
"""
ROUNDS = 2


def write(resources: int, folder: Path) -> Path:
    template = folder / f"{resources}.yaml"
    pairs = (
        PAIR.replace("N:", f"{n}:").replace('"N"', f'"{n}"').replace("N}", f"{n}}}")
        for n in range(resources // 2)
    )
    template.write_text(HEADING + "".join(pairs))
    return template


def measure(template: Path) -> tuple[float, float]:
    """The processor seconds of the whole command, and its peak memory in MB."""
    cost = cost_of([SETPOINT, "validate", "--offline", "-t", template])
    return cost.cpu, cost.megabytes


def main() -> None:
    largest = int(sys.argv[1]) if len(sys.argv) > 1 else 50_000
    runs: dict[int, list[tuple[float, float]]] = {2: [], largest // 10: [], largest: []}
    with tempfile.TemporaryDirectory() as folder:
        templates = {resources: write(resources, Path(folder)) for resources in runs}
        # The sizes take turns, so that whatever else the machine does weighs on all of them.
        for resources in [2, largest // 10, largest, largest // 10] * ROUNDS:
            runs[resources].append(measure(templates[resources]))
    start, small, large = seconds = [fmean(taken for taken, _ in results) for results in runs.values()]
    for (resources, results), taken in zip(runs.items(), seconds, strict=True):
        print(f"{resources:>7,} resources  {taken:6.2f} s  {results[0][1]:4.0f} MB")
    print(f"Ten times the resources: {large / small:.1f} times the time", end="")
    print(f" ({(large - start) / (small - start):.1f} without start-up)")
    sys.exit(large / small > 12)


if __name__ == "__main__":
    main()
