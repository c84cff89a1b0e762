"""`setpoint types`, and `setpoint graph` of a template."""

import json

from tests.support.templates import CATALOG, hot, run, save, value


def test_every_listed_type_can_be_shown():
    names = [entry["name"] for entry in json.loads(run("types", "-f", "json", status=0).stdout)]
    assert [line.split()[0] for line in run("types").stdout.splitlines()] == names == CATALOG.names()
    assert "OS::Nova::Server" in names
    for name in names:
        assert run("types", name, status=0).stdout.startswith(name)


def test_a_type_says_what_each_change_does():
    shown = json.loads(run("types", "OS::Quantum::Subnet", "-f", "json", status=0).stdout)
    properties = shown["properties"]
    assert shown["name"] == "OS::Neutron::Subnet"
    assert (properties["name"]["on_change"], properties["cidr"]["on_change"]) == ("update", "replace")
    assert properties["network"]["required"]
    assert properties["network_id"]["replaced_by"] == "network"
    assert {"cidr", "show"} <= shown["attributes"].keys()
    rows = [line.split() for line in run("types", "OS::Neutron::Subnet").stdout.splitlines()]
    assert ["cidr", "string", "replace", "net_cidr"] in rows


def test_an_unknown_type_gets_a_suggestion():
    assert "Did you mean 'OS::Nova::Server'?" in run("types", "OS::Nova::server", status=2).stderr


STACK = {
    "main.yaml": hot(
        resources={
            'a "b"': value(1),
            "off": value(1, condition=False),
            "app": {"type": "app.yaml", "depends_on": ['a "b"', "off"]},
        }
    ),
    "app.yaml": hot(resources={"x": value(1), "y": value({"get_resource": "x"})}),
}


def test_dot(here):
    save(here, STACK)
    lines = [line.strip() for line in run("graph", "-t", "main.yaml", status=0).stdout.splitlines()]
    assert (lines[0], lines[-1]) == ("digraph stack {", "}")
    assert 'subgraph "cluster_app" {' in lines
    assert [line for line in lines if "->" in line] == [
        '"app/y" -> "app/x";',
        '"app" -> "a \\"b\\"" [ltail="cluster_app"];',
    ]


def test_mermaid(here):
    save(here, STACK)
    assert run("graph", "-t", "main.yaml", "-f", "mermaid", status=0).stdout.splitlines() == [
        "flowchart LR",
        '  n0["a #34;b#34;<br>OS::Heat::Value"]',
        '  subgraph n1 ["app<br>app.yaml"]',
        '    n1_0["x<br>OS::Heat::Value"]',
        '    n1_1["y<br>OS::Heat::Value"]',
        "    n1_1 --> n1_0",
        "  end",
        "  n1 --> n0",
    ]


def test_a_broken_template_is_not_drawn(here):
    save(here, {"main.yaml": hot(resources={"a": value({"get_resource": "a"})})})
    result = run("graph", "-t", "main.yaml", status=2)
    assert result.stdout == ""
    assert "main.yaml:4:3: error: Dependency cycle: a -> a" in result.stderr
