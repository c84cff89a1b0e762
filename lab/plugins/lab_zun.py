"""Zun's API with a host that runs nothing, but has real ports and volumes. This runs in Zun's environment."""

import threading
import time

from zun import objects
from zun.api import wsgi
from zun.compute import api
from zun.network.neutron import NeutronAPI
from zun.volume.cinder_api import CinderAPI

_ONE_AT_A_TIME = threading.Lock()


def _later(task):
    """As a cast to the host is: after the answer, and on a copy of the container."""

    def cast(self, context, container, *arguments, **options):
        def run():
            with _ONE_AT_A_TIME:
                own = objects.Container.get_by_uuid(context, container.uuid)
                try:
                    task(self, context, own, *arguments, **options)
                except Exception as error:
                    if own.status in ("Creating", "Deleting"):
                        _save(context, own, status="Error", status_reason=str(error))
                    raise

        threading.Timer(0.1, run).start()

    return cast


def _save(context, container, **changes):
    for field, value in changes.items():
        setattr(container, field, value)
    container.save(context)
    return container


class Host:
    def __init__(self, context):
        pass

    @_later
    def container_create(self, context, container, requested_networks, requested_volumes, run, **others):
        _save(context, container, host="lab", addresses={})
        for network in requested_networks:
            self._connect(context, container, network)
        for mapping in requested_volumes[container.uuid]:
            cinder, volume = CinderAPI(context), mapping.cinder_volume_id
            while cinder.get(volume).status == "creating":
                time.sleep(0.3)
            mapping.container_uuid = container.uuid
            mapping.create(context)
            cinder.attach(volume, "/dev/sdb", None, container.uuid)
        _save(context, container, status="Running" if run else "Created")

    def container_show(self, context, container):
        return container

    def container_update(self, context, container, patch):
        return _save(context, container, **patch)

    def container_stop(self, context, container, timeout):
        pass

    @_later
    def container_delete(self, context, container, force):
        _save(context, container, status="Deleting")
        for network in list(container.addresses):
            self._disconnect(context, container, network)
        for mapping in objects.VolumeMapping.list_by_container(context, container.uuid):
            CinderAPI(context).detach(mapping)
            if mapping.auto_remove:
                CinderAPI(context).delete_volume(mapping.cinder_volume_id)
            mapping.destroy()
        container.destroy(context)

    def _connect(self, context, container, network):
        if network["network"] in container.addresses:
            return
        addresses, _ = NeutronAPI(context).create_or_update_port(
            container, network["network"], network, "compute:zun", container.security_groups or None, True
        )
        _save(context, container, addresses={**container.addresses, network["network"]: addresses})

    def _disconnect(self, context, container, network):
        addresses = dict(container.addresses)
        first = addresses.pop(network)[0]
        own = [] if first["preserve_on_delete"] else [first["port"]]
        NeutronAPI(context).delete_or_unbind_ports([first["port"]], own)
        _save(context, container, addresses=addresses)

    network_attach, network_detach = _later(_connect), _later(_disconnect)


def application():
    api.API = Host
    return wsgi.init_application()
