"""A type that the site's global environments implement with a template, described as a built-in one is."""

from dataclasses import replace

from setpoint.model.resource_type import ResourceType
from setpoint.model.schema import Attribute
from setpoint.service.global_environments import GlobalEnvironments
from setpoint.template.compiled import compile_template


def site_types(site: GlobalEnvironments) -> dict[str, ResourceType]:
    named = {name: url for name, url in site.types.items() if url in site.templates and "*" not in name}
    return {name: _described(site, name, url) for name, url in named.items()}


def _described(site: GlobalEnvironments, type_name: str, url: str) -> ResourceType:
    template = compile_template(url, site.templates[url])
    # As in Heat, a default is left to the template, and only makes its property optional.
    optional = {
        key for key, each in template.parameters.items() if site.defaults.get(key, each.default) is not None
    }

    class SiteType(ResourceType):
        __doc__ = template.description
        name = type_name
        properties = {
            key: replace(each.rule, required=key not in optional, updatable=True, immutable=each.immutable)
            for key, each in template.parameters.items()
        }
        attributes = dict.fromkeys(template.outputs, Attribute())

    return SiteType()
