"""The daemons of the core services and of Heat, and how each shows that it is healthy."""

import getpass
from pathlib import Path

from lab.database import sql
from lab.processes import Command, Daemon, tool
from lab.settings import BIN, COMPUTES, DATA, ETC, IP, LOG, PORTS, RELEASE, SMALL_COMPUTES, VENV

RABBIT_BIN = Path("/usr/lib/rabbitmq/bin")
RABBIT_ENV = {
    "ERL_EPMD_ADDRESS": IP,
    "ERL_EPMD_PORT": str(PORTS["epmd"]),
    "ERL_AFLAGS": "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
    # Naming the node here skips RabbitMQ's trial bind of this port on every interface.
    "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "-sname lab@localhost -kernel"
    f" inet_dist_listen_min {PORTS['rabbitmq-dist']} inet_dist_listen_max {PORTS['rabbitmq-dist']}",
    "RABBITMQ_NODENAME": "lab@localhost",
    "RABBITMQ_DIST_PORT": str(PORTS["rabbitmq-dist"]),
    "RABBITMQ_CONF_ENV_FILE": str(ETC / "rabbitmq-env.conf"),
    "RABBITMQ_CONFIG_FILE": str(ETC / "rabbitmq.conf"),
    "RABBITMQ_ADVANCED_CONFIG_FILE": str(ETC / "rabbitmq-advanced.config"),
    "RABBITMQ_ENABLED_PLUGINS_FILE": str(ETC / "rabbitmq-plugins"),
    "RABBITMQ_MNESIA_BASE": str(DATA / "rabbitmq"),
    "RABBITMQ_LOG_BASE": str(LOG),
    "RABBITMQ_LOGS": "-",
}
API_ENV = {
    "OS_PLACEMENT_CONFIG_DIR": str(ETC),
    "OS_GLANCE_CONFIG_DIR": str(ETC),
    "OS_NOVA_CONFIG_DIR": str(ETC),
    "OS_NOVA_DISABLE_EVENTLET_PATCHING": "true",  # The APIs are served by threads.
}


def wsgi(venv: Path, name: str, module: str, port: int, workers: int = 1) -> Command:
    """Serves `module.application`, or what `module:factory` returns, with an access log."""
    return [venv / "bin/python", "-m", "lab_wsgi", module, port, workers, LOG / f"{name}.access.log"]


def _api(name: str, config: str, workers: int = 1) -> Daemon:
    module = RELEASE.applications[name]
    command = [*wsgi(VENV, name, module, PORTS[name], workers), "--config-file", ETC / f"{config}.conf"]
    return Daemon(name, command, PORTS[name], http=True, env=API_ENV)


def _worker(program: str, host: str = "") -> Daemon:
    project = program.split("-")[0]
    table, column = {
        "nova": ("nova.services", "last_seen_up"),
        "cinder": ("cinder.services", "updated_at"),
        "heat": ("heat.service", "COALESCE(updated_at, created_at)"),
    }[project]
    query = f"SELECT MAX({column}) FROM {table} WHERE deleted_at IS NULL AND `binary`='{program}'"
    query += f" AND host='{host}'" if host else ""

    def has_reported(daemon: Daemon) -> bool:
        started = int(daemon.pid_file.stat().st_mtime)
        return sql(f"SELECT UNIX_TIMESTAMP(({query})) > {started}") == "1"

    return Daemon(host or program, tool(program, host or project), probe=has_reported)


MARIADB_OPTIONS = [
    "--no-defaults",
    f"--datadir={DATA / 'mariadb'}",
    f"--user={getpass.getuser()}",
    "--skip-name-resolve",
    "--innodb-log-file-size=64M",
    "--innodb-flush-method=nosync",
]
MARIADB = Daemon(
    "mariadb",
    [
        "mariadbd",
        *MARIADB_OPTIONS,
        f"--bind-address={IP}",
        f"--port={PORTS['mariadb']}",
        f"--init-file={ETC / 'mariadb-init.sql'}",
        "--socket=mariadb.sock",
        "--default-time-zone=+00:00",
        "--character-set-server=utf8mb3",
        "--max-connections=1500",
        "--innodb-buffer-pool-size=512M",
        "--innodb-flush-log-at-trx-commit=0",
        "--debug-no-sync",
    ],
    PORTS["mariadb"],
    probe=lambda _: sql("SELECT 1") == "1",
)
MEMCACHED = Daemon(
    "memcached",
    ["memcached", "-l", IP, "-p", PORTS["memcached"], "-U0", "-m256", "-t1", "-u", getpass.getuser()],
    PORTS["memcached"],
)
EPMD = Daemon("epmd", [BIN / "python", "-m", "lab_epmd", IP, PORTS["epmd"]], PORTS["epmd"], env=RABBIT_ENV)
RABBITMQ = Daemon("rabbitmq", [RABBIT_BIN / "rabbitmq-server"], PORTS["rabbitmq"], env=RABBIT_ENV)
NEUTRON = _api("neutron", "neutron", workers=2)
IDENTITY = [
    _api("keystone", "keystone", workers=2),
    _api("placement", "placement"),
]
APIS = [
    _api("glance", "glance-api"),
    NEUTRON,
    _api("nova-api", "nova", workers=2),
    _api("cinder-api", "cinder"),
]
WORKERS = [
    _worker(name) for name in ("nova-conductor", "nova-scheduler", "cinder-scheduler", "cinder-volume")
]
HOSTS = [_worker("nova-compute", host) for host in COMPUTES]
SMALL_HOSTS = [_worker("nova-compute", host) for host in SMALL_COMPUTES]
LEASED_HOSTS = [_worker("nova-compute", host) for host in ("small-leased", "small-spare")]
HEAT_ENGINE = _worker("heat-engine")
HEAT = [
    _api("heat-api", "heat"),
    _api("heat-api-cfn", "heat"),
    HEAT_ENGINE,
]
CORE = [MARIADB, MEMCACHED, EPMD, RABBITMQ, *IDENTITY, *APIS, *WORKERS, *HOSTS]
