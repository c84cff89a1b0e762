"""User data in Heat's two MIME formats, which make cloud-init store files for the tools, and run a script.

Templates and images rely on the file names and paths, so these are Heat's.
"""

import email
import hashlib
import json
from email.message import Message
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from urllib.parse import urlsplit

from setpoint.model.values import Json

_KEEP_OUTPUT = """\
output: {all: '| tee -a /var/log/cloud-init-output.log'}
"""

_LINK_TOOLS = """\
#!/bin/sh
# Scripts call the tools as /opt/aws/bin/cfn-*. Many images do not have them.
if command -v cfn-create-aws-symlinks >/dev/null; then
    cfn-create-aws-symlinks
fi
exit 0
"""

# cloud-init imports this, with Python 2 on old images.
_STORE_PARTS = """\
#part-handler
import os

FOLDERS = ("/var/lib/heat-cfntools", "/var/lib/cloud/data")


def list_types():
    return ["text/x-cfninitdata"]


def handle_part(data, content_type, filename, payload):
    if content_type not in list_types():
        return
    if not isinstance(payload, bytes):
        payload = payload.encode("utf-8", "surrogateescape")
    for folder in FOLDERS:
        if not os.path.isdir(folder):
            os.makedirs(folder, 0o700)
        with open(os.path.join(folder, filename), "wb") as part:
            part.write(payload)
"""

# A shell script despite its name, so that it runs whichever Python the image has.
_RUN_SCRIPT = """\
#!/bin/sh
folder=/var/lib/heat-cfntools
log=/var/log/heat-provision.log
(umask 077 && : >>"$log")
note() { echo "$(date) $*" | tee -a "$log"; }

if [ "$(head -c 2 "$folder/cfn-userdata" 2>/dev/null)" = '#!' ]; then
    chmod 700 "$folder/cfn-userdata"
    note "Running the user data"
    before=$(wc -c <"$log")
    "$folder/cfn-userdata" >>"$log" 2>&1
    status=$?
    tail -c "+$((before + 1))" "$log"
    note "The user data ended with status $status"
    [ "$status" -eq 0 ] || exit "$status"
else
    note "The user data is not a script, so it is not run"
fi
touch "$folder/provision-finished"
"""


_BOTO_SETTINGS = """\
[Boto]
is_secure = {secure}
https_validate_certificates = True
cfn_region_name = heat
cfn_region_endpoint = {host}
"""


def archive(script: str, metadata: Json, signal_url: str = "", login_user: str | None = None) -> str:
    """The HEAT_CFNTOOLS format. `cfn-init` reads the resource's `metadata`; `cfn-hup` polls `signal_url`."""
    parts = [
        *_preamble(login_user),
        _part("cfn-userdata", "x-cfninitdata", script),
        _part("loguserdata.py", "x-shellscript", _RUN_SCRIPT),
    ]
    if metadata:
        parts.append(_part("cfn-init-data", "x-cfninitdata", json.dumps(metadata)))
    if signal_url:
        url = urlsplit(signal_url)
        boto = _BOTO_SETTINGS.format(secure=url.scheme == "https", host=url.hostname)
        parts.append(_part("cfn-metadata-server", "x-cfninitdata", f"{signal_url}/v1/"))
        parts.append(_part("cfn-boto-cfg", "x-cfninitdata", boto))
    return _joined(parts)


def archive_for_agent(user_data: str, metadata: Json) -> str:
    """The SOFTWARE_CONFIG format: cloud-init runs the user data as usual, and stores the metadata."""
    given = email.message_from_string(user_data)
    if given.is_multipart():
        parts = [_copied(part) for part in given.walk() if not part.is_multipart()]
    else:
        parts = [_part("", "plain", user_data)]
    return _joined([*_preamble(None), *parts, _part("cfn-init-data", "x-cfninitdata", json.dumps(metadata))])


def _copied(part: Message) -> Message:
    """Text that was given unencoded may have any character, which the archive must then encode."""
    if part.get("Content-Transfer-Encoding", "").lower() in ("base64", "quoted-printable"):
        return part
    return _part(part.get_filename(""), part.get_content_subtype(), str(part.get_payload()))


def _preamble(login_user: str | None) -> list[Message]:
    user = f"user: {login_user}\n" if login_user else ""
    return [
        _part("cloud-config", "cloud-config", user + _KEEP_OUTPUT),
        _part("boothook.sh", "cloud-boothook", _LINK_TOOLS),
        _part("part-handler.py", "part-handler", _STORE_PARTS),
    ]


def _joined(parts: list[Message]) -> str:
    # Not the library's random boundary: the same input gives the same user data.
    boundary = hashlib.sha256("".join(part.as_string() for part in parts).encode()).hexdigest()[:40]
    return MIMEMultipart(boundary=boundary, _subparts=parts).as_string()


def _part(filename: str, subtype: str, text: str) -> Message:
    part = MIMEText(text, subtype)
    part.add_header("Content-Disposition", "attachment", filename=filename)
    return part
