"""A SQLite file in the form of Heat's database, for what the lab's Heat cannot be made to write.

It has only the columns that a takeover reads. The real Heat's is tested in `takeover/test_on_the_lab.py`.
"""

import base64
import json
import sqlite3
import uuid
from datetime import UTC, datetime

import requests
from cryptography.fernet import Fernet

from setpoint.engine.state.tree import Tree
from tests.support.rig import template

KEY = "a key of thirty-two letters here"
_STATE = "action status status_reason created_at updated_at"
_TABLES = {
    "alembic_version": "version_num",
    "service": "host report_interval created_at updated_at deleted_at",
    "stack": f"""id name raw_template_id prev_raw_template_id username tenant user_creds_id owner_id timeout
        parent_resource_name disable_rollback stack_user_project_id backup convergence deleted_at {_STATE}""",
    "stack_tag": "id tag stack_id",
    "raw_template": "id template files files_id environment",
    "user_creds": "id tenant password trust_id trustor_user_id decrypt_method",
    "resource": f"""id uuid name nova_instance stack_id rsrc_metadata rsrc_prop_data_id attr_data_id requires
        properties_data properties_data_encrypted current_template_id {_STATE}""",
    "resource_data": "key value redact decrypt_method resource_id",
    "resource_properties_data": "id data encrypted",
    "event": """id uuid stack_id created_at resource_name resource_type physical_resource_id resource_action
        resource_status resource_status_reason""",
    "snapshot": "id stack_id created_at",
    "software_config": "id name group config tenant created_at",
    "software_deployment": "id tenant config_id",
}
_INDEXED = {"id", "stack_id", "owner_id", "resource_id"}
_METHOD = "cryptography_decrypt_v1"


def now():
    return datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S.%f")


def encrypted(text):
    return [_METHOD, Fernet(base64.b64encode(KEY.encode())).encrypt(text.encode()).decode()]


class HeatDatabase:
    """Its stacks are demo's on the sandbox, with trusts whose trustee is `alt`."""

    def __init__(self, folder, sandbox):
        self.sandbox, self.path, self.config, self._rows = (
            sandbox,
            folder / "heat.db",
            folder / "heat.conf",
            0,
        )
        self._session = requests.Session()
        self._session.headers["X-Auth-Token"] = sandbox.token("demo")
        self.connection = sqlite3.connect(self.path, isolation_level=None)
        self.connection.execute("PRAGMA synchronous = OFF")
        for table, columns in _TABLES.items():
            self.connection.execute(f"CREATE TABLE {table} ({', '.join(map(json.dumps, columns.split()))})")
            for column in _INDEXED.intersection(columns.split()):
                self.connection.execute(f"CREATE INDEX {table}_{column} ON {table} ({column})")
        self.add("alembic_version", version_num="97b2a986f922")
        self.write_config()

    def write_config(self, key=KEY, password=None):
        login = self.sandbox.cloud_config("alt")["auth"]
        lines = [
            *("[DEFAULT]", f"auth_encryption_key = {key}", f"environment_dir = {self.path.parent / 'site'}"),
            "heat_waitcondition_server_url = https://heat.example.org/cfn/v1/waitcondition",
            *("[database]", f"connection = sqlite:///{self.path}"),
            *("[trustee]", "username = alt", f"password = {password or login['password']}"),
        ]
        (self.path.parent / "site").mkdir(exist_ok=True)
        self.config.write_text("\n".join(lines) + "\n")

    def add(self, table, **values):
        if "id" in _TABLES[table].split():
            self._rows += 1
            values.setdefault("id", self._rows)
        stored = [json.dumps(each) if isinstance(each, dict | list) else each for each in values.values()]
        names, marks = ", ".join(map(json.dumps, values)), ", ".join("?" * len(values))
        self.connection.execute(f"INSERT INTO {table} ({names}) VALUES ({marks})", stored)
        return values.get("id")

    def template(self, resources, environment=None, **sections):
        return self.add(
            "raw_template", template=template(resources, **sections), environment=environment or {}
        )

    def stack(self, name, template_id, state="CREATE_COMPLETE", **more):
        user, trust = self._trust()
        creds = self.add(
            "user_creds", trust_id=encrypted(trust)[1], trustor_user_id=user, decrypt_method=_METHOD
        )
        usual = {"tenant": self.sandbox.project_id("demo"), "user_creds_id": creds, "convergence": 1}
        given = {"id": str(uuid.uuid4()), "name": name, "raw_template_id": template_id, "disable_rollback": 1}
        return self.add("stack", **given | usual | _progress(state) | more)

    def resource(
        self, stack_id, name, physical_id, properties, state="CREATE_COMPLETE", secrets=None, **more
    ):
        sealed = {key: encrypted(json.dumps(value)) for key, value in properties.items()}
        applied = self.add("resource_properties_data", data=sealed, encrypted=1)
        given = {"uuid": str(uuid.uuid4()), "name": name, "nova_instance": physical_id, "stack_id": stack_id}
        row = self.add("resource", **given, rsrc_prop_data_id=applied, **_progress(state), **more)
        for key, value in (secrets or {}).items():
            self.add(
                "resource_data",
                key=key,
                value=encrypted(value)[1],
                redact=1,
                decrypt_method=_METHOD,
                resource_id=row,
            )
        return row

    def copy_of(self, store, root):
        """The rows that Heat would have, had it made this complete stack of a state. Gives its id."""
        tree, bundle = Tree(store.read_stack(root)), store.revision(root.revision_id)
        files = dict(bundle.files)
        given = [json.loads(files[url]).get("parameters") or {} for url in bundle.environments]
        values = {name: value for each in (*given, bundle.parameters) for name, value in each.items()}
        main = self.add(
            "raw_template", template=files[bundle.template], files=files, environment={"parameters": values}
        )
        self._copy_members(tree, self.stack(root.name, main, id=root.id), files)
        return root.id

    def _copy_members(self, tree, stack_id, files):
        for each in tree.members(stack_id):
            data = {key: each.data[key] for key in ("value", "private_key") if key in each.data}
            if ports := [{"id": id_} for key, id_ in each.parts.items() if key.startswith("port-")]:
                data["internal_ports"] = json.dumps(ports)
            self.resource(stack_id, each.name, each.physical_id, each.properties, secrets=data)
            if inner := tree.inner_stack(each):
                members = {
                    one.name: {"type": one.type_name, "deletion_policy": one.deletion_policy}
                    for one in tree.members(inner)
                }
                text = files.get(each.type_name) or template(members)
                its_own = self.add("raw_template", template=text, files=files, environment={})
                self.stack(tree.nested[inner].name, its_own, id=inner, owner_id=stack_id, user_creds_id=None)
                self._copy_members(tree, inner, files)

    def check(self, stack):
        """Change a stack as `openstack stack check` does."""
        query = "UPDATE stack SET action = 'CHECK', updated_at = ? WHERE id = ?"
        self.connection.execute(query, [now(), stack])

    def post(self, path, kind, **fields):
        """Make an object on the sandbox as demo, and give its id."""
        answer = self._session.post(self.sandbox.url + path, json={kind: fields})
        assert answer.ok, answer.text
        return answer.json()[kind]["id"]

    def volume(self):
        return self.post(f"/volume/v3/{self.sandbox.project_id('demo')}/volumes", "volume", size=1)

    def network_stack(self, name):
        """A complete stack with a network and a generated value."""
        resources = {"net": {"type": "OS::Neutron::Net"}, "salt": {"type": "OS::Heat::RandomString"}}
        stack = self.stack(name, self.template(resources))
        self.resource(stack, "net", self.post("/network/v2.0/networks", "network", name=name), {})
        self.resource(stack, "salt", f"{name}-salt", {}, secrets={"value": f"salt of {name}"})
        return stack

    def _trust(self):
        user, trustee = map(self.sandbox.user_id, ("demo", "alt"))
        ends = {
            "trustor_user_id": user,
            "trustee_user_id": trustee,
            "project_id": self.sandbox.project_id("demo"),
        }
        return user, self.post("/identity/v3/OS-TRUST/trusts", "trust", **ends, impersonation=True)


def _progress(state):
    action, _, status = state.partition("_")
    return {"action": action, "status": status, "created_at": now()}
