"""The resource types with which a worker runs an operation."""

from collections.abc import Sequence
from dataclasses import dataclass

from setpoint.model.operations import Apply, Operation, Scale, UpdateNested
from setpoint.model.records import RootStack
from setpoint.model.resource_type import ResourceType, TypeCatalog
from setpoint.model.software import SoftwareTypes
from setpoint.service.context import ServiceContext


def catalog_for(context: ServiceContext, root: RootStack, operation: Operation) -> TypeCatalog:
    """Leaves out the types that the site takes away, since a member's type may be known only by now.

    Those that the stack has already stay, so that it can still read and delete them.
    """
    site, catalog = context.site.environments, context.catalog
    if not (site.removed and isinstance(operation.action, Apply | UpdateNested | Scale)):
        return catalog
    in_use = {each.kind for each in context.store.read_stack(root).instances}
    return _Without(catalog, set(filter(site.removes, catalog.names())) - in_use)


@dataclass(frozen=True, eq=False)
class _Without:
    catalog: TypeCatalog
    removed: set[str]

    @property
    def software(self) -> SoftwareTypes:
        return self.catalog.software

    def get(self, name: str) -> ResourceType | None:
        return None if name in self.removed else self.catalog.get(name)

    def names(self) -> Sequence[str]:
        return [name for name in self.catalog.names() if name not in self.removed]

    def is_planned(self, name: str) -> bool:
        return name in self.removed or self.catalog.is_planned(name)
