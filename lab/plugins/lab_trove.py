"""Trove's API, with nothing behind it. This runs in Trove's environment.

Given an image's id after its configuration file, it only registers the datastore.
"""

import sys
from collections import defaultdict
from types import SimpleNamespace

import trove.cmd  # noqa: F401 - It patches the standard library for eventlet.

# isort: split
import eventlet
from trove.cluster.models import DBCluster
from trove.cluster.tasks import ClusterTasks
from trove.cmd import api, common
from trove.common import clients_admin
from trove.datastore import models as datastores
from trove.instance.models import DBInstance, InstanceServiceStatus
from trove.instance.service_status import ServiceStatuses
from trove.instance.tasks import InstanceTasks
from trove.taskmanager.api import API


class Guest:
    """Keeps the names of its databases and users, in memory."""

    def __init__(self):
        self.databases, self.users = {}, {}

    def get_volume_info(self):
        return {"used": 0.1, "total": 1}

    def list_databases(self, limit, marker, include_marker):
        return _page(self.databases, limit, marker, include_marker)

    def create_database(self, databases):
        self.databases.update({each["_name"]: each for each in databases})

    def delete_database(self, database):
        del self.databases[database["_name"]]

    def list_users(self, limit, marker, include_marker):
        return _page(self.users, limit, marker, include_marker)

    def get_user(self, username, hostname):
        return self.users.get(f"{username}@{hostname}")

    def create_user(self, users):
        self.users.update({f"{each['_name']}@{each['_host']}": each for each in users})

    def delete_user(self, user):
        del self.users[f"{user['_name']}@{user['_host']}"]

    def update_attributes(self, username, hostname, changes):
        user = self.users.pop(f"{username}@{hostname}")
        self.create_user([user | {f"_{key}": value for key, value in changes.items()}])

    def list_access(self, username, hostname):
        return self.get_user(username, hostname)["_databases"]

    def grant_access(self, username, hostname, databases):
        granted = [{"_name": name, "_collate": None, "_character_set": None} for name in databases]
        self.list_access(username, hostname).extend(granted)

    def revoke_access(self, username, hostname, database):
        granted = self.list_access(username, hostname)
        granted[:] = [each for each in granted if each["_name"] != database]


def _page(items, limit, marker, include_marker):
    keys = [key for key in sorted(items) if key > (marker or "") or (include_marker and key == marker)]
    return [items[key] for key in keys[:limit]], keys[limit - 1] if len(keys) > limit else None


GUESTS = defaultdict(Guest)


def guest(context, instance_id, manager=None):
    return GUESTS[instance_id]


def _server(server_id):
    return SimpleNamespace(id=server_id, status="ACTIVE")


def nova(context, region_name=None):
    """The flavors are Nova's own."""
    real = clients_admin.nova_client_trove_admin(context, region_name)
    servers = SimpleNamespace(
        get=_server, list=lambda **_: [_server(each.id) for each in DBInstance.find_all(deleted=False)]
    )
    groups = SimpleNamespace(list=list)
    return SimpleNamespace(
        flavors=real.flavors, api_version=real.api_version, servers=servers, server_groups=groups
    )


def cinder(context, region_name=None):
    def volume(volume_id):
        return SimpleNamespace(volume_type=None, size=DBInstance.find_by(id=volume_id).volume_size)

    return SimpleNamespace(volumes=SimpleNamespace(get=volume))


def _done(instance_id, **changes):
    DBInstance.find_by(id=instance_id).update(task_status=InstanceTasks.NONE, **changes)


class Tasks:
    """Records each task as done, a moment after it is cast."""

    def prepare(self, **options):
        return self

    def cast(self, context, task, **arguments):
        eventlet.spawn_after(0.5, getattr(self, task), **arguments)

    def create_instance(self, instance_id, databases, users, **others):
        GUESTS[instance_id].create_database(databases)
        GUESTS[instance_id].create_user(users)
        status = InstanceServiceStatus.find_by(instance_id=instance_id)
        status.set_status(ServiceStatuses.HEALTHY)
        status.save()
        _done(instance_id, compute_instance_id=instance_id, volume_id=instance_id)

    def resize_volume(self, instance_id, new_size):
        _done(instance_id, volume_size=new_size)

    def resize_flavor(self, instance_id, old_flavor, new_flavor):
        _done(instance_id, flavor_id=new_flavor["id"])

    def delete_instance(self, instance_id):
        _done(instance_id, deleted=True, slave_of_id=None)

    def create_cluster(self, cluster_id):
        DBCluster.find_by(id=cluster_id).update(task_status=ClusterTasks.NONE)

    def delete_cluster(self, cluster_id):
        DBCluster.find_by(id=cluster_id).update(task_status=ClusterTasks.NONE, deleted=True)


def _register(image_id):
    common.initialize()
    datastores.update_datastore("mariadb", None)
    datastores.update_datastore_version("mariadb", "11.4", "mariadb", image_id, None, "", True)
    datastores.update_datastore("mariadb", "11.4")


if __name__ == "__main__":
    sys.modules["lab_trove"] = sys.modules[__name__]
    API.get_client = lambda *_: Tasks()
    _register(sys.argv.pop()) if len(sys.argv) > 3 else api.main()
