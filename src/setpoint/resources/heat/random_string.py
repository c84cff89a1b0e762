"""OS::Heat::RandomString."""

import random
import string
from collections.abc import Iterable, Mapping

from setpoint.model.capabilities import CustomSyntax, GeneratedSecrets
from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.resource_type import Objection, ResourceType
from setpoint.model.schema import AllowedValues, Attribute, Property, Range
from setpoint.model.steps import Context, Failed, ReadContext, State
from setpoint.model.values import Json, Properties, Secret, Value

CLASSES = {
    "lettersdigits": string.ascii_letters + string.digits,
    "letters": string.ascii_letters,
    "lowercase": string.ascii_lowercase,
    "uppercase": string.ascii_uppercase,
    "digits": string.digits,
    "hexdigits": string.digits + "ABCDEF",
    "octdigits": string.octdigits,
}
CLASS_NAMES = [AllowedValues(list(CLASSES))]
MINIMUM = Property(
    "integer", "How many characters, at least, come from this set.", default=1, constraints=[Range(1, 512)]
)


class RandomString(ResourceType, CustomSyntax, GeneratedSecrets):
    """A secret that is generated once and kept. Change `salt` to get another."""

    name = "OS::Heat::RandomString"
    local = True
    properties = {
        "length": Property(
            "integer", "How many characters to generate.", default=32, constraints=[Range(1, 512)]
        ),
        "sequence": Property(
            "string",
            "An old way to add one of `character_classes`.",
            status="hidden",
            constraints=CLASS_NAMES,
        ),
        "character_classes": Property(
            "list",
            "Named sets of characters to draw from.",
            default=[{"class": "lettersdigits", "min": 1}],
            items=Property(
                "map",
                properties={
                    "class": Property(
                        "string", "The name of the set.", default="lettersdigits", constraints=CLASS_NAMES
                    ),
                    "min": MINIMUM,
                },
            ),
        ),
        "character_sequences": Property(
            "list",
            "Your own sets of characters to draw from, besides the classes.",
            items=Property(
                "map",
                properties={
                    "sequence": Property("string", "The characters of the set, written out.", required=True),
                    "min": MINIMUM,
                },
            ),
        ),
        "salt": Property("string", "Any text; changing it generates a new value."),
    }
    attributes = {"value": Attribute("string", "The generated secret.", secret=True)}

    def translate(self, properties: dict[str, Value]) -> dict[str, Value]:
        classes = properties.get("character_classes") or []
        if not properties.get("sequence") or not isinstance(classes, list):
            return properties
        rest = {key: value for key, value in properties.items() if key != "sequence"}
        return {**rest, "character_classes": [*classes, {"class": properties["sequence"], "min": 1}]}

    def check(self, properties: Properties) -> Iterable[Objection]:
        lists = [properties["character_classes"], properties["character_sequences"]]
        entries = [entry for each in lists if isinstance(each, list) for entry in each]
        minimums = [entry["min"] for entry in entries if isinstance(entry, dict)]
        least = sum(minimum for minimum in minimums if isinstance(minimum, int))
        if isinstance(properties["length"], int) and properties["length"] < least:
            yield Objection(
                "The length is less than the minimums of character_classes and character_sequences add up to",
                ("length",),
            )

    def loses_data(self, state: State) -> str | None:
        return "the generated value" if state.made else None

    def generated(self, state: State) -> Mapping[str, Json]:
        return {"value": state.data["value"]} if "value" in state.data else {}

    def reference(self, state: State) -> Value:
        return Secret(state.data.get("value"))

    def attribute(self, state: State, name: str) -> Value:
        return state.data.get("value") if name == "value" else None

    async def inherit(self, context: ReadContext, heat: HeatResource) -> ImportedState:
        if not (value := (await heat.attributes("value"))["value"]):
            raise Failed("Heat does not reveal its value.")
        return ImportedState(data={"value": value})

    async def prepare(self, context: Context) -> None:
        if "value" not in context.data:
            context.save(value=generate(context.properties))

    async def create(self, context: Context) -> str:
        return context.physical_name


def generate(properties: Properties) -> str:
    alphabets = [(CLASSES[each["class"]], each["min"]) for each in properties["character_classes"] or []]
    alphabets += [(each["sequence"], each["min"]) for each in properties["character_sequences"] or []]
    if not alphabets or not all(alphabet for alphabet, _ in alphabets):
        raise Failed("There are no characters to choose from: give a class, and leave no sequence empty")
    source = random.SystemRandom()
    # Sets, so that a character that is listed twice is no likelier than the others.
    needed = [each for alphabet, least in alphabets for each in source.choices(list(set(alphabet)), k=least)]
    everything = set("".join(alphabet for alphabet, _ in alphabets))
    chosen = source.choices(list(everything), k=properties["length"] - len(needed))
    for each in needed:
        chosen.insert(source.randint(0, len(chosen)), each)
    return "".join(chosen)
