"""How the time of `setpoint validate --offline` grows with the number of resources.

    .venv/bin/python benchmarks/validate.py [RESOURCES]

Exits with 1 if ten times the resources take more than twelve times the time.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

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
RUNS = 3


def measure(resources: int, folder: Path) -> tuple[float, float]:
    """The least processor seconds of a few runs of the whole command, and its peak memory in MB."""
    template = folder / f"{resources}.yaml"
    pairs = (
        PAIR.replace("N:", f"{n}:").replace('"N"', f'"{n}"').replace("N}", f"{n}}}")
        for n in range(resources // 2)
    )
    template.write_text(HEADING + "".join(pairs))
    command = [Path(sys.executable).with_name("setpoint"), "validate", "--offline", "-t", template]
    results = []
    for _ in range(RUNS):
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"The template of {resources} resources was refused")
        results.append((usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
    return min(results)


def main() -> None:
    largest = int(sys.argv[1]) if len(sys.argv) > 1 else 50_000
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        for resources in (2, largest // 10, largest):
            taken, memory = measure(resources, Path(folder))
            seconds.append(taken)
            print(f"{resources:>7,} resources  {taken:6.2f} s  {memory:4.0f} MB")
    start, small, large = seconds
    print(f"Ten times the resources: {large / small:.1f} times the time", end="")
    print(f" ({(large - start) / (small - start):.1f} without start-up)")
    sys.exit(large / small > 12)


if __name__ == "__main__":
    main()
