"""Standing in front of a framework's methods and functions, and of whatever else wraps them.

What another library assigns, before or after, goes behind the hook, so that the hook sees what the
program receives.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from inspect import getattr_static
from types import MethodType, ModuleType
from typing import Any, TypeAlias

from indexspec.watch import slots
from indexspec.watch.interception import Watched, thread

Wrap: TypeAlias = Callable[[Any], Watched]
_INHERITED = object()


class _Method:
    """Instances get the watched method. The class gives the original, which tables are keyed by."""

    def __init__(self, previous: Any, watched: Watched, displaced: Callable[[], None]) -> None:
        self.previous = previous  # the class's entry before the hook
        self.watched = watched
        self.displaced = displaced

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None:
            return self.watched.__wrapped__
        return MethodType(self.watched, instance)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """For a wrapper that took the method from the class's `__dict__`."""
        return self.watched.__wrapped__(*args, **kwargs)

    def __del__(self) -> None:
        # Only the class holds this object, so an assignment to the class ends up here.
        with suppress(Exception):
            self.displaced()


class _MethodHook:
    def __init__(self, cls: type, name: str, wrap: Wrap) -> None:
        self.cls, self.name, self.wrap = cls, name, wrap
        self.wanted = True

    def place(self) -> None:
        previous = vars(self.cls).get(self.name, _INHERITED)
        if not self.wanted or isinstance(previous, _Method):
            return
        entry = getattr_static(self.cls, self.name)
        if hasattr(type(entry), "__get__"):  # anything else, a mock for one, is given no `self`
            self._store(_Method(previous, self.wrap(entry.__get__(None, self.cls)), self.place))

    def remove(self) -> None:
        self.wanted = False
        if isinstance(method := vars(self.cls).get(self.name), _Method):
            self._store(method.previous)

    def _store(self, entry: object) -> None:
        with ExitStack() as stack:
            if self.name == "__getitem__":
                stack.enter_context(slots.sequences_kept(self.cls))
            _assign(self.cls, self.name, entry)


def _assign(cls: type, name: str, entry: object) -> None:
    if entry is _INHERITED:
        delattr(cls, name)
    else:
        setattr(cls, name, entry)


class _AssignmentListener:
    """A setter on the metaclass, for those who keep the `_Method` alive, as `mock.patch` does."""

    def __init__(self, hook: _MethodHook) -> None:
        self.hook = hook

    def listen(self, on: bool) -> None:
        metaclass = type(self.hook.cls)
        (namespace,) = gc.get_referents(vars(metaclass))  # torch's metaclass takes no setattr
        if on:
            namespace[self.hook.name] = self
        else:
            namespace.pop(self.hook.name, None)
        slots.type_modified(metaclass)

    def __set__(self, cls: type, entry: object) -> None:
        self.listen(False)
        try:
            _assign(cls, self.hook.name, entry)
            self.hook.place()
        finally:
            self.listen(True)

    def __delete__(self, cls: type) -> None:
        self.__set__(cls, _INHERITED)


@contextmanager
def methods_hooked(cls: type, wraps: dict[str, Wrap], own_metaclass: bool) -> Iterator[None]:
    with ExitStack() as undo:
        if "__getitem__" in wraps and not slots.is_sequence(cls):
            undo.enter_context(_subclasses_kept_plain(cls))
        for name, wrap in wraps.items():
            hook = _MethodHook(cls, name, wrap)
            hook.place()
            undo.callback(hook.remove)
            if own_metaclass:
                listener = _AssignmentListener(hook)
                listener.listen(True)
                undo.callback(listener.listen, False)
        yield


@contextmanager
def _subclasses_kept_plain(cls: Any) -> Iterator[None]:
    """A subclass made during the watch inherits the hook, and would be a sequence by it."""
    previous: Any = vars(cls).get("__init_subclass__", _INHERITED)

    def initialise(subclass: Any, /, **keywords: Any) -> None:
        inherits_hook = isinstance(getattr_static(subclass, "__getitem__"), _Method)
        if inherits_hook and not slots.is_sequence(cls):
            slots.unmake_sequence(subclass)
        if previous is _INHERITED:
            super(cls, subclass).__init_subclass__(**keywords)
        else:
            previous.__get__(None, subclass)(**keywords)

    cls.__init_subclass__ = classmethod(initialise)
    try:
        yield
    finally:
        _assign(cls, "__init_subclass__", previous)


class _Function:
    """An attribute of a module's class. The module's own `__dict__` keeps the original."""

    def __init__(self, name: str, wrap: Wrap) -> None:
        self.name, self.wrap = name, wrap
        self.watched: Watched | None = None

    def __get__(self, module: ModuleType | None, owner: type | None = None) -> Any:
        if module is None:
            return self
        if self.name not in vars(module):
            raise AttributeError(self.name)
        original = vars(module)[self.name]
        if thread.busy:  # a `__torch_function__` may now ask whether `func is torch.gather`
            return original
        if self.watched is None or self.watched.__wrapped__ is not original:
            self.watched = self.wrap(original)
        return self.watched

    def __set__(self, module: ModuleType, value: Any) -> None:
        vars(module)[self.name] = value.__wrapped__ if isinstance(value, Watched) else value

    def __delete__(self, module: ModuleType) -> None:
        del vars(module)[self.name]


@contextmanager
def functions_hooked(module: ModuleType, wraps: dict[str, Wrap]) -> Iterator[None]:
    plain = type(module)
    functions = {name: _Function(name, wrap) for name, wrap in wraps.items()}
    # cloudpickle and dill know a module by its exact type.
    extras = {"__slots__": (), "__reduce__": lambda hooked: (import_module, (hooked.__name__,))}
    module.__class__ = type(plain.__name__, (plain,), {**extras, **functions})
    try:
        yield
    finally:
        module.__class__ = plain
