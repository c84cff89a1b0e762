"""A template that a stack hands to another orchestrator, with what it takes from this one."""

import json
from dataclasses import replace

from setpoint.model.bundle import Bundle
from setpoint.model.problems import InvalidInput
from setpoint.model.values import Json
from setpoint.template.collect import collect
from setpoint.template.documents import NOT_READ, environment_document, template_document
from setpoint.template.library import Library, readable_documents


def enclose(library: Library, url: str, text: str) -> Bundle:
    """The template as a bundle. As in Heat, it inherits the stack-wide registry and parameter defaults."""
    environment, environment_url = library.environment, f"{url}#environment"
    inherited = {
        "resource_registry": environment.types,
        "parameter_defaults": {name: setting.value for name, setting in environment.defaults.items()},
    }
    files = {**library.bundle.files, url: text, environment_url: json.dumps(inherited, default=str)}

    def stored(link: str) -> bytes:
        if link not in files:
            raise InvalidInput(f"It {NOT_READ}")
        return files[link].encode()

    return replace(collect(url, [environment_url], {}, stored), environments=[environment_url])  # As JSON.


def as_request(bundle: Bundle) -> dict[str, Json]:
    """The body that Heat's API takes, in which every link is the key of a file."""
    templates = {url: json.dumps(document.data) for url, document in readable_documents(bundle).items()}
    [environment] = bundle.environments
    files = {**bundle.files, **templates}
    return {
        "template": template_document(bundle.template, bundle.files[bundle.template]).data,
        "environment": environment_document(environment, bundle.files[environment]).data,
        "files": {url: text for url, text in files.items() if url != environment},
        "parameters": dict(bundle.parameters),
    }
