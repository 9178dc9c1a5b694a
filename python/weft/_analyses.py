"""The library's table of analyses, with those of plugins, and options as its arguments."""

import difflib
import os
import weakref
from collections.abc import Iterable, Mapping
from ctypes import addressof, byref, c_void_p
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any

from weft._library import (Argument, Error, Question, call, decode, encode, lend_to_plugins,
                           library)

_NEEDS_ONE_CLOCK = 1  # enum weft_analysis_flag


@dataclass(frozen=True, slots=True)
class Analysis:
    name: str
    summary: str
    options: dict[str, str]
    """Each keyword with its help."""


def option_texts(name: str, value: object) -> list[str]:
    """A list gives several."""
    if isinstance(value, (list, tuple)):
        return [text for each in value for text in option_texts(name, each)]
    if isinstance(value, os.PathLike):
        return [os.fsdecode(value)]
    if isinstance(value, bool) or not hasattr(value, "__float__") and not isinstance(value, str):
        raise Error(f"{name} takes text or a number, not {value!r}")
    return [str(value)]


def _argument(keyword: str, takes: bytes | None, value: object) -> str:
    if takes is None:
        if value is not True:
            raise Error(f"{keyword} takes True or False, not {value!r}")
        return ""
    text = ",".join(option_texts(keyword, value))
    return text + "ns" if takes == b"DURATION" and hasattr(value, "__index__") else text


def _unknown(complaint: str, name: str, names: Iterable[str]) -> Error:
    nearest = difflib.get_close_matches(name, list(names), 1)
    hint = f"did you mean '{nearest[0]}'?" if nearest else f"there are {', '.join(names)}"
    return Error(f"{complaint} '{name}'; {hint}")


def _close(registry: c_void_p, plugins: list[c_void_p]) -> None:
    library.weft_registry_destroy(registry)
    for plugin in plugins:
        library.weft_plugin_close(plugin)


class Registry:
    def __init__(self, plugin_paths: Iterable[str]) -> None:
        registry = c_void_p()
        plugins: list[c_void_p] = []
        call(library.weft_registry_create, byref(registry))
        weakref.finalize(self, _close, registry, plugins).atexit = False
        self.sync_modules: list[int] = []
        for path in plugin_paths:
            lend_to_plugins()
            plugins.append(c_void_p())
            call(library.weft_plugin_open, encode(path), byref(plugins[-1]))
            call(library.weft_plugin_add_analyses, plugins[-1], registry)
            modules = library.weft_plugin_sync_modules(plugins[-1])
            self.sync_modules += takewhile(bool, (modules[index] for index in count()))
        found = (library.weft_registry_at(registry, index).contents
                 for index in range(library.weft_registry_count(registry)))
        self._by_name = {decode(analysis.name): analysis for analysis in found}

    def _find(self, name: str) -> Any:
        if name not in self._by_name:
            raise _unknown("there is no table", name, self._by_name)
        return self._by_name[name]

    def _options(self, name: str) -> dict[str, Any]:
        listed = self._find(name).options
        options = takewhile(lambda each: each.name, (listed[index] for index in count()))
        return {decode(each.name).replace("-", "_"): each for each in (options if listed else ())}

    def describe(self) -> dict[str, Analysis]:
        return {name: Analysis(name, decode(analysis.summary or b""),
                               {keyword: decode(option.help or b"")
                                for keyword, option in self._options(name).items()})
                for name, analysis in self._by_name.items()}

    def needs_one_clock(self, name: str) -> bool:
        return bool(self._find(name).flags & _NEEDS_ONE_CLOCK)

    def question(self, name: str, options: Mapping[str, object]) -> Question:
        known = self._options(name)
        arguments: list[Any] = []
        for keyword, value in options.items():
            if keyword not in known:
                raise _unknown(f"{name} has no option", keyword,
                               [*known, "filter", "begin", "end", "sort", "limit", "sync"])
            if value is not None and value is not False:
                text = encode(_argument(keyword, known[keyword].argument, value))
                arguments.append((known[keyword].name, text))
        return Question(addressof(self._find(name)), (Argument * len(arguments))(*arguments),
                        len(arguments))
