"""keystoneauth's plugins: the options that an `auth_type` takes, or the package that it lacks."""

from collections.abc import Iterable
from importlib.metadata import entry_points

from keystoneauth1 import exceptions, loading
from keystoneauth1.plugin import BaseAuthPlugin

from setpoint.model.problems import InvalidInput, Problem, did_you_mean

_EXTRAS = {
    "kerberos": ("kerberos", "requests-kerberos"),
    "_saml2": ("saml2", "lxml"),
    "oauth1": ("oauth1", "oauthlib"),
}
"""For each module of `keystoneauth1.extras`, the extra that enables it, and that extra's package."""
_WHERE = "into the environment that Setpoint runs in"


def options_of(auth_types: Iterable[str]) -> dict[str, loading.Opt]:
    """The options of these plugins, by their names in clouds.yaml."""
    return {option.name.replace("-", "_"): option for each in auth_types for option in _options(each)}


def _options(auth_type: str) -> list[loading.Opt]:
    try:
        loader: loading.BaseLoader[BaseAuthPlugin] = loading.get_plugin_loader(auth_type)
    except exceptions.NoMatchingPlugin:
        close = did_you_mean(auth_type, entry_points(group=loading.PLUGIN_NAMESPACE).names)
        advice = f"Install the package that provides it {_WHERE}. {close or ''}".rstrip()
        raise InvalidInput(
            Problem(f"No installed package has the auth_type '{auth_type}'", None, advice)
        ) from None
    except ImportError as error:
        raise _missing_package(auth_type, error.name) from None
    if not loader.available:
        raise _missing_package(auth_type, None)
    return loader.get_options()


def _missing_package(auth_type: str, module: str | None) -> InvalidInput:
    plugin = entry_points(group=loading.PLUGIN_NAMESPACE)[auth_type].module
    needed = f"the Python module {module}" if module else f"a package that {plugin} imports"
    advice = f"Install it {_WHERE}."
    for part, (extra, package) in _EXTRAS.items():
        if plugin.startswith(f"keystoneauth1.extras.{part}."):
            needed = f"the package {package}"
            advice = f"Install it {_WHERE}: pip install 'keystoneauth1[{extra}]'"
    return InvalidInput(Problem(f"auth_type '{auth_type}' needs {needed}", None, advice))
