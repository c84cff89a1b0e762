"""Inputs that are past a limit: for each, its files or its request, and the words that name the limit."""

import json

from tests.support.groups import NOTHING, group, heat, later, text

MIB = 2**20
HEADING = "heat_template_version: wallaby\n"


def _stack(**sections):
    return json.dumps({"heat_template_version": "wallaby", **sections})


def _value(expression):
    return {"type": "OS::Heat::Value", "properties": {"value": expression}}


def _computing(expression, copies=1):
    return {"main.yaml": _stack(resources={f"r{n}": _value(expression) for n in range(copies)})}


def _many_files(count, content):
    files = {f"{n}.txt": content for n in range(count)}
    return files | _computing([{"get_file": name} for name in files])


def _aliases(first, wrap):
    lines = [f"  - &a{n + 1} {wrap(', '.join([f'*a{n}'] * 9))}\n" for n in range(12)]
    return {"main.yaml": f"{HEADING}description:\n  - &a0 {first}\n{''.join(lines)}"}


def _long_aliases():
    return {"main.yaml": f"{HEADING}description: [&a {'x' * 100_000}, {'*a, ' * 100_000}]"}


def _doubling(steps):
    result = "x"
    for _ in range(steps):
        result = {"str_replace": {"template": result, "params": {"x": "x" * 100}}}
    return result


def _repeat(lists, length):
    items = [str(n) for n in range(length)]
    return {"repeat": {"for_each": {f"%{n}%": items for n in range(lists)}, "template": "x"}}


def _tree(depth, width, differing=False):
    def level(n):
        passed = lambda k: {"p": {"list_join": ["-", [{"get_param": "p"}, str(k)]]}} if differing else {}  # noqa: E731
        inner = {f"r{k}": {"type": f"{n + 1}.yaml", "properties": passed(k)} for k in range(width)}
        return _stack(
            parameters={"p": {"type": "string", "default": ""}}, resources=inner if n < depth else {}
        )

    return {f"{n}.yaml" if n else "main.yaml": level(n) for n in range(depth + 1)}


def _groups(count):
    member = {"type": "OS::Heat::None"}
    for _ in range(3):
        member = {"type": "OS::Heat::ResourceGroup", "properties": {"count": count, "resource_def": member}}
    return {"main.yaml": _stack(resources={"group": member})}


def _resources(count):
    lines = (f"  r{n}:\n    type: OS::Heat::None\n" for n in range(count))
    return {"main.yaml": f"{HEADING}resources:\n{''.join(lines)}"}


def _patterns(count, length):
    rule = {"type": "string", "constraints": [{"allowed_pattern": "(a+)+b|a*c[0-9]+"}]}
    declared = {f"p{n}": {**rule, "default": f"{'a' * length}c{n}"} for n in range(count)}
    return {"main.yaml": _stack(parameters=declared)}


def _conditions(count):
    chain = {f"c{n}": {"not": f"c{n + 1}"} for n in range(count)} | {f"c{count}": True}
    return {"main.yaml": _stack(conditions=chain, resources={"r": _value(1) | {"condition": "c0"}})}


def _registry(count):
    chain = {f"My::T{n}": f"My::T{n + 1}" for n in range(count)}
    return {
        "main.yaml": _stack(resources={"r": {"type": "My::T0"}}),
        "env.yaml": json.dumps({"resource_registry": chain}),
    }


def _mistakes(count):
    resources = {f"server_{n}": _value({"get_resource": f"sever_{n}"}) for n in range(count)}
    return {"main.yaml": _stack(resources=resources)}


def _placeholders():
    params = {f"${n}": "" for n in range(2_000)}
    return _computing({"str_replace": {"template": "x" * MIB, "params": params}})


def _of(resources):
    return {"main.yaml": _stack(resources=resources)}


def _chain():
    chain = heat("ResourceChain", resources=["My::Inner"] * 1_000)
    environment = json.dumps({"resource_registry": {"My::Inner": "inner.yaml"}})
    return _of({"chain": chain}) | {
        "inner.yaml": _stack(resources={"g": group(1_000)}),
        "env.yaml": environment,
    }


def _request(resources, **fields):
    template = {"heat_template_version": "wallaby", "resources": resources}
    return json.dumps({"stack_name": "big", "template": template, **fields})


def _computed_counts():
    count = {"get_attr": ["n", "value"]}
    return _request({"n": _value(1_000), "g": group(count, group(count, group(count)))})


def _late(member):
    late, count = later(1_000)
    return _request(late | {"g": group(count, member(count))})


def _late_templates():
    late, count = later(1_000)
    inner = _stack(resources=dict.fromkeys(map(str, range(9_500)), NOTHING))
    return _request(late | {"g": group(count, {"type": "inner.yaml"})}, files={"inner.yaml": inner})


def _each(count, expression):
    return _request({f"r{n}": _value(expression) for n in range(count)})


_SLOW_YAQL = "range(200).select(range(200).select(range(200).select(range(200).sum()).sum()).sum()).sum()"

OVERSIZED = {
    "file size": (lambda: {"main.yaml": HEADING + "#" * 17 * MIB}, "limit of 16 MiB a file"),
    "total size": (lambda: _many_files(5, "x" * 15 * MIB), "limit of 64 MiB"),
    "files": (lambda: _many_files(5_001, "x"), "limit of 5,000 files"),
    "values in YAML": (lambda: {"main.yaml": f"a: [{'1,' * 8_000_000}]"}, "limit of 3,000,000 values"),
    "values in JSON": (lambda: {"main.yaml": f"[{'[],' * 5_000_000}1]"}, "limit of 3,000,000 values"),
    "aliases": (lambda: _aliases("x", "[{}]".format), "limit of 3,000,000 values"),
    "aliases of long text": (_long_aliases, "limit of 64 MiB"),
    "nesting": (lambda: {"main.yaml": "[" * MIB}, "limit of 100 levels"),
    "digits": (lambda: {"main.yaml": f"a: {'1' * MIB}"}, "limit of 1,000 digits"),
    "stack depth": (lambda: _tree(33, 1), "limit of 32 levels"),
    "resources in a file": (lambda: _resources(100_001), "limit of 100,000 resources"),
    "resources in a tree": (lambda: _tree(9, 10), "limit of 100,000 resources"),
    "resources in a varied tree": (lambda: _tree(9, 10, True), "limit of 100,000 resources"),
    "resources in groups": (lambda: _groups(1_000), "limit of 100,000 resources"),
    "groups of varied size": (
        lambda: _of({"g": group(1_000, group("%index%"))}),
        "limit of 100,000 resources",
    ),
    "a chain of templates": (_chain, "limit of 100,000 resources"),
    "values of a group": (lambda: _of({"g": group(1_000, _value(text(1024)))}), "limit of 512 MiB"),
    "repeat": (lambda: _computing(_repeat(9, 100)), "limit of 1,000,000 values"),
    "text": (lambda: _computing(_doubling(9)), "limit of 33,554,432 characters"),
    "text, many times": (lambda: _computing([_doubling(3)] * 3_000), "characters"),
    "placeholders": (_placeholders, "limit of 1,073,741,824"),
    "yaql": (lambda: _computing({"yaql": {"expression": _SLOW_YAQL}}), "limit of 1 s"),
    "pattern": (lambda: _patterns(1, 60), "limit of 1 s"),
    "conditions": (lambda: _conditions(60), "limit of 50 steps"),
    "registry": (lambda: _registry(60), "limit of 50 steps"),
    "errors": (lambda: _mistakes(5_000), "limit of 200 errors"),
}

OVERSIZED_REQUESTS = {
    "body": (lambda: _request({}, files={"a": "x" * 17 * MIB}), "limit of 16,777,216 bytes"),
    "values in the body": (lambda: f'{{"template": [{"[]," * 5_000_000}1]}}', "values"),
    "values in a file": (
        lambda: json.dumps({"stack_name": "a", "template": f"a: [{'1,' * 7_000_000}]"}),
        "values",
    ),
    "varied groups": (lambda: _request({"g": group(1_000, group("%index%"))}), "limit of 10,000 resources"),
    "computed counts": (_computed_counts, "limit of 10,000 resources"),
    "counts known late": (
        lambda: _late(lambda count: group(count, group(count))),
        "limit of 10,000 resources",
    ),
    "templates known late": (_late_templates, "limit of 10,000 resources"),
    "a group's texts": (lambda: _request({"g": group(150, _value(text(1024)))}), "limit of 64 MiB"),
    "texts known late": (lambda: _late(lambda _count: _value(text(1024))), "limit of 64 MiB"),
    "many texts": (lambda: _each(1_000, text(1024)), "limit of 64 MiB"),
    "many lists": (lambda: _each(100, _repeat(2, 200)), "limit of 64 MiB"),
}
