"""Horizon's local settings for the lab. Its files go in the current folder."""

import os
import secrets
from pathlib import Path

from openstack_dashboard import defaults

DEBUG, ALLOWED_HOSTS, SECRET_KEY = False, ["127.0.0.1"], secrets.token_hex()
CACHES = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}}
STATIC_ROOT = str(Path.cwd() / "static")
COMPRESS_OFFLINE = True
AVAILABLE_THEMES = defaults.AVAILABLE_THEMES[:1]
OPENSTACK_KEYSTONE_URL = os.environ["OS_AUTH_URL"]
OPENSTACK_ENDPOINT_TYPE = "publicURL"
