"""User data in the HEAT_CFNTOOLS format: a MIME archive that makes cloud-init store and run a script.

Templates and images rely on the file names and paths, so these are Heat's.
"""

import hashlib
import json
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText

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


def archive(script: str, metadata: Json) -> str:
    """`metadata` is the resource's own section, which `cfn-init` reads."""
    parts = [
        _part("cloud-config", "cloud-config", _KEEP_OUTPUT),
        _part("boothook.sh", "cloud-boothook", _LINK_TOOLS),
        _part("part-handler.py", "part-handler", _STORE_PARTS),
        _part("cfn-userdata", "x-cfninitdata", script),
        _part("loguserdata.py", "x-shellscript", _RUN_SCRIPT),
    ]
    if metadata:
        parts.append(_part("cfn-init-data", "x-cfninitdata", json.dumps(metadata)))
    # Not the library's random boundary: the same input gives the same user data.
    boundary = hashlib.sha256("".join(part.as_string() for part in parts).encode()).hexdigest()[:40]
    return MIMEMultipart(boundary=boundary, _subparts=parts).as_string()


def _part(filename: str, subtype: str, text: str) -> MIMEText:
    part = MIMEText(text, subtype)
    part.add_header("Content-Disposition", "attachment", filename=filename)
    return part
