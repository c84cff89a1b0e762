"""Run a real OpenStack control plane, with fake hardware, on loopback."""

import argparse
import fcntl
import shlex
import subprocess
import sys
import time

from lab import control
from lab.client import ApiError
from lab.configuration import login_variables
from lab.daemons import CORE
from lab.extras import EXTRAS
from lab.processes import Daemon, LabError, say, tail
from lab.releases import RELEASES
from lab.settings import ETC, HELD, HOME, IP, LOG, OVERRIDES, RELEASE, RUN, SOURCE, USERS, VENV

DAEMONS = {each.name: each for each in CORE + [each for extra in EXTRAS.values() for each in extra.daemons()]}
COMMANDS = {
    "install": "install the packages and write the configuration",
    "up": "install if needed, start everything and wait until it is healthy",
    "down": "stop everything, or only the extras that are named, and keep the data",
    "reset": "go back to the freshly seeded state",
    "status": "list the daemons; exit with 1 unless all are up",
    "env": "print the shell's exports for a user",
    "smoke": "use the running lab from end to end",
    "logs": "print the end of a daemon's log",
    "start": "start one daemon",
    "stop": "stop one daemon with SIGTERM",
    "kill": "stop one daemon with SIGKILL",
}


def _extras(text: str) -> list[str]:
    offered = RELEASE.extras or list(EXTRAS)
    names = [name for name in offered if EXTRAS[name].in_all] if text == "all" else text.split(",")
    for name in names:
        if name not in offered:
            raise argparse.ArgumentTypeError(f"there is no extra '{name}'; there are: {', '.join(offered)}")
    return names


def parse(words: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="lab", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    sub = {name: commands.add_parser(name, help=text, description=text) for name, text in COMMANDS.items()}
    for each in sub.values():
        each.add_argument("--release", choices=RELEASES, help="by default, the one that LAB_HOME has")
    choices = f"{', '.join(EXTRAS)}, or all"
    for name in ("install", "up"):
        add = sub[name].add_argument
        add(
            "--with",
            dest="extras",
            action="extend",
            type=_extras,
            default=[],
            metavar="EXTRA,...",
            help=choices,
        )
        add("--heat", dest="extras", action="append_const", const="heat", help="the same as --with heat")
    sub["down"].add_argument("extras", nargs="?", type=_extras, metavar="EXTRA,...", help=choices)
    sub["smoke"].add_argument("--hosts", action="store_true", help="also evacuate and offboard cmp3")
    sub["env"].add_argument("user", nargs="?", default="admin", choices=USERS)
    for name in ("logs", "start", "stop", "kill"):
        sub[name].add_argument("daemon", choices=DAEMONS, metavar="DAEMON", help="%(choices)s")
    sub["logs"].add_argument("-n", "--lines", type=int, default=100)
    sub["logs"].add_argument("--access", action="store_true", help="the access log of an API")
    return parser.parse_args(words)


def _expected() -> list[Daemon]:
    return CORE + [each for extra in EXTRAS.values() if extra.is_wanted() for each in extra.daemons()]


def _status(_: argparse.Namespace) -> int:
    states = set()
    for daemon in _expected():
        states.add(state := "stopped" if not daemon.pid else "up" if daemon.healthy() else "unhealthy")
        address = f"{IP}:{daemon.port}" if daemon.port else ""
        details = f"pid {daemon.pid:<8}{daemon.memory_mib():>5} MiB" if daemon.pid else ""
        print(f"{daemon.name:<20}{state:<11}{address:<17}{details}".rstrip())
    return 0 if states == {"up"} else 1


def _env(args: argparse.Namespace) -> int:
    if not (HOME / "clouds.yaml").exists():
        raise LabError("not installed; run `lab up`")
    print("unset OS_CLOUD")
    for name, value in login_variables(args.user).items():
        print(f"export {name}={shlex.quote(value)}")
    print(f'export PATH={shlex.quote(str(HOME / "bin"))}:"$PATH"')
    return 0


def _logs(args: argparse.Namespace) -> int:
    log = LOG / f"{args.daemon}{'.access' * args.access}.log"
    if not log.exists():
        raise LabError(f"there is no {log}")
    print(tail(log, args.lines), end="")
    return 0


def _smoke(args: argparse.Namespace) -> int:
    if stopped := [daemon.name for daemon in _expected() if not daemon.pid]:
        raise LabError(f"not running: {' '.join(stopped)}")
    flags = ["--heat"] * EXTRAS["heat"].is_wanted() + ["--hosts"] * args.hosts
    return subprocess.run([sys.executable, "-Bm", "lab.smoke", *flags], cwd=SOURCE.parent).returncode


def _change(args: argparse.Namespace) -> int:
    """The commands that change the lab take turns."""
    for folder in (ETC, LOG, RUN, OVERRIDES, HOME / "tmp", HOME / "bin"):
        folder.mkdir(parents=True, exist_ok=True)
    with (RUN / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        began = time.monotonic()
        {
            "install": lambda: control.install(args.extras),
            "up": lambda: control.up(args.extras),
            "down": lambda: control.drop(args.extras) if args.extras else control.down(),
            "reset": control.reset,
            "start": lambda: control.start_one(DAEMONS[args.daemon]),
            "stop": lambda: DAEMONS[args.daemon].stop(),
            "kill": lambda: DAEMONS[args.daemon].stop(grace=0),
        }[args.command]()
    say(f"{args.command} took {time.monotonic() - began:.0f} s")
    return 0


def main() -> int:
    args = parse()
    try:
        if VENV.exists() and RELEASE.name != HELD:
            raise LabError(f"{HOME} has the release {HELD}; {RELEASE.name} needs another LAB_HOME")
        return {"status": _status, "env": _env, "logs": _logs, "smoke": _smoke}.get(args.command, _change)(
            args
        )
    except (LabError, ApiError, OSError) as failure:
        say(str(failure))
        return 1
    except KeyboardInterrupt:
        say("interrupted; `lab up` carries on, and `lab down` stops what has started")
        return 130
