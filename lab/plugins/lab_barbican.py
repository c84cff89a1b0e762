"""Barbican's API, from the Paste Deploy file that it ships. Its own WSGI module insists on /etc."""

import sys

from paste import deploy

application = deploy.loadapp(f"config:{sys.prefix}/etc/barbican/barbican-api-paste.ini")
