"""Whatever is done to a valid template, the answer is a result or an error with a position."""

import contextlib
import copy
import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from setpoint.cli.problems import problems_as_json, render_problems
from setpoint.engine.views.topology import of_template
from setpoint.model.problems import InvalidInput
from setpoint.template.collect import IncompleteBundle, collect
from setpoint.template.dialects import DIALECTS
from setpoint.template.expressions import PLACEHOLDERS
from setpoint.template.stack import load
from setpoint.template.validation import validate
from tests.support.templates import CATALOG, FOLDER, IDENTITY

TEXTS = {
    "main.yaml": """
heat_template_version: wallaby
parameter_groups: [{label: all, parameters: [name, size]}]
parameters:
  name: {type: string, default: web, constraints: [allowed_pattern: "[a-z]+", length: {min: 1}]}
  size: {type: number, default: 2, constraints: [range: {max: 9}, modulo: {step: 2, offset: 0}]}
  ports: {type: comma_delimited_list, default: "22,80", constraints: [allowed_values: ["22", "80"]]}
  cidr: {type: string, default: 10.0.0.0/24, constraints: [custom_constraint: net_cidr]}
  extra: {type: json, default: {a: [b]}, hidden: true}
conditions:
  big: {not: {equals: [{get_param: size}, 0]}}
  both: {and: [big, {or: [false, {contains: ["22", {get_param: ports}]}]}]}
resources:
  net: {type: OS::Neutron::Net, deletion_policy: retain, metadata: {a: {digest: [md5, b]}}}
  old: {type: OS::Neutron::Net, external_id: some-id}
  subnet: {type: OS::Neutron::Subnet, properties: {network_id: {get_resource: net}, cidr: {get_param: cidr}}}
  rules:
    type: OS::Neutron::SecurityGroup
    condition: both
    properties:
      rules: {repeat: {for_each: {PORT: {get_param: ports}}, template: {port_range_min: PORT}}}
  server:
    type: OS::Nova::Server
    depends_on: [subnet]
    properties:
      name: {list_join: ["-", [{get_param: name}, {get_param: OS::stack_name}]]}
      image: cirros
      flavor: {if: [big, large, small]}
      networks: [{network: {get_resource: net}}]
      metadata: {map_merge: [{map_replace: [{get_param: extra}, {keys: {a: c}}]}, {d: e}]}
      user_data: {str_replace: {template: {get_file: boot.txt}, params: {X: {get_attr: [net, name]}}}}
  group:
    type: OS::Heat::ResourceGroup
    update_policy: {}
    properties: {count: {get_param: size}, resource_def: {type: My::Part, properties: {Items: ["%index%"]}}}
outputs:
  url: {value: {make_url: {host: {get_attr: [server, first_address]}, port: 80}}, condition: big}
  all: {value: {list_concat_unique: [{get_attr: [group, First]}, {filter: [[a], {str_split: [",", "a,b"]}]}]}}
  sum: {value: {yaql: {expression: $.data.sum(), data: [1, 2]}}}
""",
    "part.yaml": """
AWSTemplateFormatVersion: 2010-09-09
Parameters:
  Items: {Type: CommaDelimitedList, MinLength: 1}
  Word: {Type: String, NoEcho: true}
Mappings: {Sizes: {a: {b: c}}}
Conditions: {Set: {"Fn::Not": [{"Fn::Equals": [{Ref: Word}, ""]}]}}
Resources:
  Value:
    Type: OS::Heat::Value
    Properties: {value: {"Fn::If": [Set, {"Fn::FindInMap": [Sizes, a, b]}, {"Fn::ResourceFacade": Metadata}]}}
Outputs:
  First: {Value: {"Fn::Select": [0, {Ref: Items}]}}
  Map: {Value: {"Fn::MemberListToMap": [K, V, [.member.0.K=a, .member.0.V=b]]}}
""",
    "env.yaml": """
parameter_merge_strategies: {default: deep_merge}
parameters: {extra: {a: [b]}}
parameter_defaults: {Word: word}
resource_registry:
  My::Part: part.yaml
  Their::*: OS::Heat::*
  resources: {server: {restricted_actions: replace}}
""",
    "more.yaml": "{parameters: {extra: {a: [c]}}, parameter_merge_strategies: {extra: deep_merge}}",
    "boot.txt": "echo X",
}
DATA = {name: json.loads(json.dumps(yaml.safe_load(text), default=str)) for name, text in TEXTS.items()}


def places(node):
    """Each collection with each of its keys."""
    for key, item in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(item, dict | list):
            yield from places(item)


FUNCTIONS = sorted({name for kind in DIALECTS.values() for d in kind.values() for name in d.in_conditions})
PARTS = [node[key] for node, key in places(DATA)]
WORDS = sorted({word for node, key in places(DATA) for word in (key, node[key]) if isinstance(word, str)})
ODD = [
    None,
    True,
    False,
    0,
    -1,
    1.5,
    10**30,
    float("inf"),
    float("nan"),
    "",
    "*",
    "é\0",
    "//[",
    [],
    {},
    [[]],
    [None],
]
SIGNS = [
    *"\t\n\r :-,[]{}&*!|>'\"%#?\\\0\x85\ufeff",
    "<<: ",
    "&a ",
    "*a ",
    "!!set ",
    "!!omap ",
    "!!int ",
    "\n---\n",
]


def some_value(random, depth=2):
    kind = random.randrange(6 if depth else 3)
    if kind < 3:
        return copy.deepcopy(random.choice([PARTS, ODD, WORDS][kind]))
    if kind == 3:
        return [some_value(random, depth - 1) for _ in range(random.randint(1, 3))]
    return {random.choice(FUNCTIONS if kind == 4 else WORDS): some_value(random, depth - 1)}


def with_changed_data(random):
    data = copy.deepcopy(DATA)
    for _ in range(random.randint(1, 3)):
        node, key = random.choice([place for place in places(data) if place[0] is not data])
        if random.random() < 0.7:
            node[key] = some_value(random)
            continue
        removed = node.pop(key)
        if isinstance(node, dict) and random.random() < 0.6:
            node[random.choice(random.choice([WORDS, FUNCTIONS]))] = removed
    return {name: json.dumps(content, indent=1) for name, content in data.items()}


def with_changed_text(random):
    name = random.choice(["main.yaml", "main.yaml", "part.yaml", "env.yaml"])
    text = TEXTS[name]
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(text))
        text = text[:at] + random.choice(["", *SIGNS]) + text[at + random.choice([0, 1, 9]) :]
    return TEXTS | {name: text}


def examine(texts):
    """Does all that the commands do with input, and gives the problems."""

    def fetch(url):
        if (name := url.removeprefix(FOLDER)) not in texts:
            raise FileNotFoundError(name)
        return texts[name].encode()

    try:
        bundle, problems = (
            collect(FOLDER + "main.yaml", [FOLDER + "env.yaml", FOLDER + "more.yaml"], {}, fetch),
            [],
        )
    except IncompleteBundle as error:
        bundle, problems = error.bundle, list(error.problems)
    problems += validate(bundle, CATALOG, IDENTITY).problems
    if all(problem.warning for problem in problems):
        stack = load(bundle, CATALOG, IDENTITY)
        with noting(problems):
            of_template(stack, IDENTITY)
        for name in stack.outputs:
            with noting(problems):
                stack.output(name, PLACEHOLDERS)
    render_problems(problems, bundle)
    for problem, shown in zip(problems, problems_as_json(problems, bundle), strict=True):
        assert shown["line"], problem
        assert problem.position.file in bundle.files, problem
    return problems


@contextlib.contextmanager
def noting(problems):
    try:
        yield
    except InvalidInput as error:
        problems += error.problems


def test_the_starting_point_is_valid():
    assert examine(TEXTS) == []


@pytest.mark.parametrize("mutate", [with_changed_data, with_changed_text])
@pytest.mark.parametrize("rounds", [100, pytest.param(5_000, marks=pytest.mark.long)])
@pytest.mark.slow
def test_a_mutant_gets_a_result_or_a_positioned_error(mutate, rounds):
    @settings(max_examples=rounds)
    @given(st.randoms(use_true_random=True))
    def check(random):
        examine(mutate(random))

    check()
