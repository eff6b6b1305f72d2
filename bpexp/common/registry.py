"""A registry of components, such as activations or algorithms."""

from collections.abc import Iterable, Mapping
from typing import Any, NoReturn

from bpexp.common.plugin import Plugin, describe_component
from bpexp.common.settings import describe_invalid_choice
from bpexp.errors import InputError
from bpexp.i18n import Translatable, translate


class Registry[Component](dict[str, Component]):
    """The components of one kind by name: first the built-in ones, then the plug-ins."""

    def __init__(
        self, kind: str, components: Iterable[Any], aliases: Mapping[str, str] | None = None
    ) -> None:
        super().__init__((component.key, component) for component in components)
        self.kind = kind
        self.aliases = aliases or {}
        self.plugins: dict[str, Plugin] = {}

    def __missing__(self, name: str) -> NoReturn:
        raise InputError(
            translate(
                "The {component} is not built in. If it is a plug-in, add --plugin with its file "
                "(in Python, import that file first).",
                component=describe_component(self.kind, name),
            )
        )

    def resolve_name(self, setting: str, value: Any) -> str:
        """Return the registered name for `value`, a name or an alias. `setting` is named in the error."""
        name = str(value)
        if name in self:
            return name
        if name in self.aliases:
            return self.aliases[name]
        raise InputError(describe_invalid_choice(setting, name, self))

    def get_plugin(self, name: str) -> Plugin:
        """Return the plug-in `name`. Raise InputError if it is not loaded."""
        if name not in self.plugins:
            self.__missing__(name)
        return self.plugins[name]

    def is_builtin(self, name: str) -> bool:
        return name in self and name not in self.plugins

    def resolve_arguments(self, name: str, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Return the keyword arguments of the plug-in `name`. A built-in component has none."""
        return self.plugins[name].resolve_arguments(settings) if name in self.plugins else {}

    def get_label(self, name: str) -> Translatable:
        """Return the display name of a component. A plug-in need not be loaded."""
        if not self.is_builtin(name):
            return translate("the plug-in {name}", name=name)
        component: Any = self[name]
        return component.label
