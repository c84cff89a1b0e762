"""Brings the lab up, takes it down and resets it, each in the order that the services need."""

import socket
from collections.abc import Collection

from lab import seed
from lab.configuration import configure
from lab.daemons import (
    APIS,
    EPMD,
    HEAT_ENGINE,
    HOSTS,
    IDENTITY,
    MARIADB,
    MARIADB_OPTIONS,
    MEMCACHED,
    RABBIT_BIN,
    RABBIT_ENV,
    RABBITMQ,
    SMALL_HOSTS,
    WORKERS,
)
from lab.database import create_schemas
from lab.extras import EXTRAS
from lab.hosts import start_hosts
from lab.install import install_debian_packages, install_openstack
from lab.processes import ENV, Daemon, LabError, launch, remove, run, say, start, stop, wait
from lab.settings import DATA, IP, PORTS, wanted_file


def install(extras: Collection[str] = ()) -> None:
    install_debian_packages()
    install_openstack()
    configure()
    for name in extras:
        EXTRAS[name].install()


def up(extras: Collection[str] = ()) -> None:
    """A running lab keeps the extras that it has. One that was down gets only these."""
    install(extras)
    fresh = not seed.is_saved()
    if fresh:
        down()
        remove(DATA)
        for name in ("mariadb", "keystone", "glance", "neutron", "nova", "cinder"):
            (DATA / name).mkdir(parents=True)
        run(["mariadb-install-db", *MARIADB_OPTIONS, "--skip-test-db"])
    _forget_extras_if_down()
    for name in extras:
        wanted_file(name).touch()
    configure()
    _start_core(fresh)
    for extra in EXTRAS.values():
        if extra.is_wanted():
            extra.up()
        else:
            extra.down()


def _forget_extras_if_down() -> None:
    if not MARIADB.pid:
        for name in EXTRAS:
            wanted_file(name).unlink(missing_ok=True)


def _start_core(fresh: bool) -> None:
    start([MARIADB, MEMCACHED, EPMD])
    if not RABBITMQ.pid:
        remove(DATA / "rabbitmq")
    RABBITMQ.launch()
    if fresh:
        say("creating databases")
        create_schemas()
    for extra in EXTRAS.values():
        if extra.is_wanted():
            extra.migrate()
    say("starting services")
    start([*IDENTITY, RABBITMQ])
    if fresh:
        seed.add_users()
    launch(WORKERS + APIS)
    wait(APIS)
    start_hosts(HOSTS)
    wait(WORKERS)
    if fresh:
        say("seeding")
        seed.add_resources()
        seed.save()


def start_one(daemon: Daemon) -> None:
    if not seed.is_saved():
        raise LabError("not set up; run `lab up`")
    configure()
    if daemon in HOSTS + SMALL_HOSTS:
        start_hosts([daemon])
    else:
        start([daemon])


def down() -> None:
    extras = [daemon for extra in EXTRAS.values() for daemon in extra.daemons()]
    stop(extras + WORKERS + HOSTS + APIS + IDENTITY, grace=3)
    stop([MARIADB, MEMCACHED, RABBITMQ], grace=60)
    EPMD.stop()


def drop(extras: Collection[str]) -> None:
    """Take extras out of the running lab."""
    for name in extras:
        wanted_file(name).unlink(missing_ok=True)
    if MARIADB.pid:
        configure()
        for name in extras:
            EXTRAS[name].down()


def reset() -> None:
    """Restore the seeded rows under the running APIs, and restart whatever holds state."""
    if seed.is_saved():
        _forget_extras_if_down()
        stop([*WORKERS, *HOSTS, *SMALL_HOSTS, HEAT_ENGINE], grace=0)
        start([MARIADB, MEMCACHED])
        for extra in EXTRAS.values():
            extra.erase()
        if RABBITMQ.pid:
            purge = "[rabbit_amqqueue:purge(Q) || Q <- rabbit_amqqueue:list()]."
            run([RABBIT_BIN / "rabbitmqctl", "eval", purge], env=ENV | RABBIT_ENV)
        seed.restore()
        with socket.create_connection((IP, PORTS["memcached"]), timeout=10) as memcached:
            memcached.sendall(b"flush_all\r\n")
            memcached.recv(16)
    up()
