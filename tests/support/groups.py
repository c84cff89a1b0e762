"""Small templates that stand for many resources, or for large values."""

KIB = 1024
NOTHING = {"type": "OS::Heat::None"}


def heat(kind, **properties):
    return {"type": f"OS::Heat::{kind}", "properties": properties}


def group(count, member=NOTHING):
    return heat("ResourceGroup", count=count, resource_def=member)


def text(kib):
    return {"str_replace": {"template": "X" * kib, "params": {"X": "a" * KIB}}}


def later(value):
    """A resource `late`, and an expression that has this value only once that has been made."""
    mark = {"get_attr": ["late", "value"]}
    return {"late": heat("RandomString")}, {"yaql": {"expression": "$.data[0]", "data": [value, mark]}}
