"""Tap-as-a-service driver that reports at once what an agent would, and mirrors nothing."""

from neutron_taas.db.taas_db import Taas_db_Mixin as Rows


class Driver:
    def __init__(self, service_plugin):
        self._plugin = service_plugin

    def create_tap_service_postcommit(self, change):
        active = {"tap_service": {"status": "ACTIVE"}}
        Rows.update_tap_service(self._plugin, change._plugin_context, change.tap_service["id"], active)

    def create_tap_flow_postcommit(self, change):
        active = {"tap_flow": {"status": "ACTIVE"}}
        Rows.update_tap_flow(self._plugin, change._plugin_context, change.tap_flow["id"], active)

    def delete_tap_service_precommit(self, change):
        Rows.delete_tap_service(self._plugin, change._plugin_context, change.tap_service["id"])

    def delete_tap_flow_precommit(self, change):
        Rows.delete_tap_flow(self._plugin, change._plugin_context, change.tap_flow["id"])

    def _nothing(self, change):
        pass

    create_tap_service_precommit = create_tap_flow_precommit = _nothing
    delete_tap_service_postcommit = delete_tap_flow_postcommit = _nothing
