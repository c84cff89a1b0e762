"""The lab's MariaDB: its schemas, and the rows that `reset` goes back to."""

import os
from concurrent.futures import ThreadPoolExecutor

from lab.processes import run, tool
from lab.settings import AUTH_URL, IP, PASSWORD, PORTS, REGION, database_url

DATABASES = ["keystone", "placement", "glance", "neutron", "nova_api", "nova_cell0", "nova", "cinder", "heat"]
DB_LOGIN = ["--no-defaults", f"-h{IP}", f"-P{PORTS['mariadb']}", "-ulab", f"-p{PASSWORD}"]


def sql(statements: str) -> str:
    return run(["mariadb", *DB_LOGIN, "--batch", "--skip-column-names"], statements).strip()


def recreate(name: str) -> None:
    sql(f"DROP DATABASE IF EXISTS {name}; CREATE DATABASE {name}")


def empty(name: str, tables: str) -> None:
    """Delete the rows of a database's tables whose names match this regular expression."""
    found = sql(
        f"SELECT table_name FROM information_schema.tables WHERE table_schema = '{name}'"
        f" AND table_name REGEXP '{tables}'"
    )
    sql("SET foreign_key_checks=0;" + "".join(f"DELETE FROM {name}.`{each}`;" for each in found.split()))


def create_schemas() -> None:
    for name in DATABASES:
        recreate(name)
    owner = ["--keystone-user", os.getuid(), "--keystone-group", os.getgid()]
    bootstrap = ["--bootstrap-password", PASSWORD, "--bootstrap-region-id", REGION]
    for interface in ("public", "internal", "admin"):
        bootstrap += [f"--bootstrap-{interface}-url", AUTH_URL]
    cell0 = database_url("nova_cell0")
    chains = [
        [tool("neutron-db-manage", "neutron", "upgrade", "heads")],
        [
            tool("nova-manage", "nova", "api_db", "sync"),
            tool("nova-manage", "nova", "cell_v2", "map_cell0", "--database_connection", cell0),
            tool("nova-manage", "nova", "cell_v2", "create_cell", "--name", "cell1"),
            tool("nova-manage", "nova", "db", "sync"),
        ],
        [
            tool("keystone-manage", "keystone", "db_sync"),
            tool("keystone-manage", "keystone", "fernet_setup", *owner),
            tool("keystone-manage", "keystone", "credential_setup", *owner),
            tool("keystone-manage", "keystone", "bootstrap", *bootstrap),
        ],
        [tool("cinder-manage", "cinder", "db", "sync")],
        [tool("glance-manage", "glance-api", "db", "sync")],
        [tool("heat-manage", "heat", "db_sync")],
        [tool("placement-manage", "placement", "db", "sync")],
    ]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda chain: [run(command) for command in chain], chains))


def dump_rows() -> str:
    """Statements that put every table back as it is now, under the running services."""
    dump = ["mariadb-dump", *DB_LOGIN, "--no-create-db", "--no-create-info", "--compact"]
    rows = run([*dump, "--single-transaction", "--hex-blob", "--databases", *DATABASES])
    schemas = ",".join(f"'{db}'" for db in DATABASES)
    deletes = sql(
        "SELECT CONCAT('DELETE FROM ', table_schema, '.`', table_name, '`;')"
        f" FROM information_schema.tables WHERE table_schema IN ({schemas})"
    )
    preamble = "SET NAMES utf8mb4, foreign_key_checks=0, sql_mode='NO_AUTO_VALUE_ON_ZERO'; BEGIN;"
    return f"{preamble}\n{deletes}\n{rows}\nCOMMIT;\n"
