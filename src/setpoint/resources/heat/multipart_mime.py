"""OS::Heat::MultipartMime."""

import email
from collections.abc import Iterator
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from pathlib import PurePosixPath
from typing import cast

from setpoint.model.schema import AllowedValues, Attribute, Property
from setpoint.model.steps import Context, Failed, State
from setpoint.model.values import Secret, Value
from setpoint.resources.heat.config import GROUP, Config, find_config
from setpoint.template import limits

PART = {
    "config": Property("string", "The part's text, or a reference to a config resource.", required=True),
    "filename": Property("string", "The file name in the part's header."),
    "type": Property(
        "string",
        "`multipart` unpacks `config`, itself a MIME message, into its parts.",
        default="text",
        constraints=[AllowedValues(["text", "multipart"])],
    ),
    "subtype": Property("string", "What follows `text/` in the part's media type, such as `x-shellscript`."),
}


class MultipartMime(Config):
    """Several configs or texts in one MIME message, which cloud-init takes apart."""

    name = "OS::Heat::MultipartMime"
    properties = {
        "group": GROUP,
        "parts": Property(
            "list", "The parts of the message, in order.", default=[], items=Property("map", properties=PART)
        ),
    }
    # A part that is given by id can hold a secret that this resource's own properties do not show.
    attributes = {"config": Attribute("string", "The whole MIME message.", secret=True)}

    def attribute(self, state: State, name: str) -> Value:
        value = super().attribute(state, name)
        return {**value, "config": Secret(value["config"])} if name == "show" else value

    async def render(self, context: Context) -> str:
        message, length, most = MIMEMultipart(), 0, limits.current().result_characters
        for number, part in enumerate(context.properties["parts"]):
            config = await find_config(context, part["config"])
            text = config.data.get("config", "") if config else part["config"]
            if not isinstance(text, str):
                raise Failed(f"parts[{number}] is a structured config, but a part must be text")
            if (length := length + len(text)) > most:
                raise Failed(f"Together the parts are over the limit of {most:,} characters")
            if part["type"] == "multipart":
                for inner in _parts_of(text):
                    message.attach(inner)
            else:
                message.attach(_part(text, part["subtype"], part["filename"]))
        return message.as_string()


def _parts_of(text: str) -> Iterator[MIMEText]:
    """The parts of a multipart message. As in Heat, any other text has none."""
    message = email.message_from_string(text)
    for part in message.walk():
        if part is message or part.is_multipart():
            continue
        content = cast(str, part.get_payload())
        if part.get("Content-Transfer-Encoding", "").lower() in ("base64", "quoted-printable"):
            content = cast(bytes, part.get_payload(decode=True)).decode(part.get_content_charset("utf-8"))
        yield _part(content, part.get_content_subtype(), part.get_filename())


def _part(text: str, subtype: str | None, filename: str | None) -> MIMEText:
    if not f"{subtype}{filename}".isprintable():
        raise Failed("A part's filename and subtype must not hold line breaks or control characters")
    if filename and not subtype:
        subtype = filename.removesuffix(PurePosixPath(filename).suffix)
    part = MIMEText(text, subtype or "plain")
    if filename:
        part.add_header("Content-Disposition", "attachment", filename=filename)
    return part
