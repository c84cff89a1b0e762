"""Connections that share one token. Logging in costs more than most of the commands that tests run."""

import contextlib
import functools

from setpoint.cloud.client import HttpCloud
from setpoint.cloud.endpoints import Endpoints
from setpoint.cloud.identity import Identity
from setpoint.cloud.memo import Memo
from setpoint.cloud.settings import load_settings


class Logins:
    def __init__(self):
        self._known = {}

    @contextlib.asynccontextmanager
    async def connect(self, config, pace):
        """Like a new command's, the connection remembers no name that an earlier one resolved."""
        if (key := repr((config, pace))) not in self._known:
            settings = load_settings(None, config)
            identity = Identity(settings, pace, Memo())
            login = await identity.log_in()
            endpoints = Endpoints(settings, identity.token.access, login.region)
            endpoints.find = functools.cache(endpoints.find)
            self._known[key] = login, identity, endpoints
        cloud = HttpCloud(*self._known[key], pace, Memo())
        try:
            yield cloud
        finally:
            await cloud.close()
