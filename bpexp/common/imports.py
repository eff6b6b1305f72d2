"""Tools that keep a library from importing what bpexp does not use.

They affect the whole process, so only a command or the logging worker may call them, never the Python API.
"""

import importlib
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any, NoReturn


@contextmanager
def block_imports(module_names: Iterable[str]) -> Iterator[None]:
    """Make each of `module_names` that is not imported yet look uninstalled to Python code, in the block."""
    blocked_names = [name for name in module_names if name not in sys.modules]
    sys.modules.update(dict.fromkeys(blocked_names))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in blocked_names:
            del sys.modules[name]


@contextmanager
def fail_import(module_name: str) -> Iterator[None]:
    """Raise ImportError from a search for `module_name` in the block. Cython ignores `block_imports`."""
    finder = _FailingFinder(module_name)
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


def defer_submodule(package: ModuleType, name: str) -> None:
    """Set `package.name` to a proxy that imports that submodule when one of its attributes is read."""
    proxy = ModuleType(f"{package.__name__}.{name}")
    vars(proxy)["__getattr__"] = lambda attribute: getattr(importlib.import_module(proxy.__name__), attribute)
    vars(package).setdefault(name, proxy)


def call_after_import(module_name: str, callback: Callable[[ModuleType], None]) -> None:
    """Call `callback` with the top-level module `module_name`, at the end of its first import."""
    sys.meta_path.insert(0, _CallbackFinder(module_name, callback))


def stub_package(package_name: str) -> None:
    """Replace a package and its submodules by stubs. Any name can be imported from them, but not called."""
    sys.meta_path.insert(0, _StubImporter(package_name))


class _FailingFinder(MetaPathFinder):
    def __init__(self, module_name: str) -> None:
        self._module_name = module_name

    def find_spec(self, fullname: str, *_: Any) -> None:
        if fullname == self._module_name:
            raise ImportError(f"{fullname} may not be imported here", name=fullname)


class _CallbackFinder(MetaPathFinder):
    def __init__(self, module_name: str, callback: Callable[[ModuleType], None]) -> None:
        self._module_name = module_name
        self._callback = callback
        self._is_searching = False

    def find_spec(self, fullname: str, *_: Any) -> ModuleSpec | None:
        if fullname != self._module_name or self._is_searching:
            return None
        self._is_searching = True  # Python calls a finder with the import lock held
        try:
            spec = find_spec(fullname)
        finally:
            self._is_searching = False
        if spec and spec.loader:
            spec.loader = _CallbackLoader(spec.loader, self._callback)
        return spec


class _CallbackLoader(Loader):
    def __init__(self, loader: Loader, callback: Callable[[ModuleType], None]) -> None:
        self._loader = loader
        self._callback = callback

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._callback(module)


class _StubImporter(MetaPathFinder, Loader):
    def __init__(self, package_name: str) -> None:
        self._prefix = f"{package_name}."

    def find_spec(self, fullname: str, *_: Any) -> ModuleSpec | None:
        is_stubbed = f"{fullname}.".startswith(self._prefix)
        return ModuleSpec(fullname, self, is_package=True) if is_stubbed else None

    def exec_module(self, module: ModuleType) -> None:
        def create_stub(name: str) -> type:
            def raise_error(*_: Any, **__: Any) -> NoReturn:
                raise ImportError(f"{module.__name__}.{name} is a stub in this process")

            if name.startswith("__"):
                raise AttributeError(name)
            return type(name, (), {"__new__": raise_error})  # a class is also valid in an annotation

        vars(module)["__getattr__"] = create_stub
