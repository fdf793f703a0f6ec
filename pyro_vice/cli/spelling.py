"""The library's messages name options as Python keywords. Here they become flags."""

import argparse
import ast
import re
import shlex

_KEYWORDS = re.compile(r"`(\w+(?:=[^`]+)?)`")
_OTHER_NAMES = {"carry": "group", "groups": "group", "judgments": "test"}


def as_flags(text: str, parser: argparse.ArgumentParser) -> str:
    """Respell `max_rt` as --max-rt, `overwrite=True` as --overwrite, `task="rank"` as --task rank.

    A keyword for which the command has no flag stays as it is.
    """
    options = {action.dest: action for action in parser._actions if action.option_strings}
    options = {old: options[new] for old, new in _OTHER_NAMES.items() if new in options} | options

    def respell(match: re.Match[str]) -> str:
        if match[1] in options:
            return options[match[1]].option_strings[0]
        try:
            call = ast.parse(f"f({match[1]})", mode="eval").body
        except (SyntaxError, ValueError):
            return match[0]
        given = {str(keyword.arg): keyword.value for keyword in getattr(call, "keywords", ())}
        if not given or given.keys() - options.keys():
            return match[0]
        return " ".join(_with_value(options[name], value) for name, value in given.items())

    return _KEYWORDS.sub(respell, text)


def _with_value(option: argparse.Action, value: ast.expr) -> str:
    flag, words = option.option_strings[0], _words(value)
    if option.nargs == 0:
        return option.option_strings[-1] if words == ["False"] else flag
    if option.nargs == "+":
        return f"{flag} {shlex.join(words)}"
    typed = ",".join(words)
    return f"{flag}{'=' if typed.startswith('-') else ' '}{shlex.quote(typed)}"


def _words(value: ast.expr | None) -> list[str]:
    match value:
        case ast.List(parts) | ast.Tuple(parts):
            return [word for part in parts for word in _words(part)]
        case ast.Dict(keys, values):
            pairs = zip(map(_words, keys), map(_words, values), strict=True)
            return [f"{key[0]}={','.join(words)}" for key, words in pairs]
        case ast.Constant(constant):
            return [str(constant)]
    return [ast.unparse(value)] if value else []  # a placeholder, such as FILE
