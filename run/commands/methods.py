"""The options of the built-in methods, as each method declares them."""

import click

from c40face.pipeline.recogniser.methods import DEFAULT, METHODS, built_in
from c40face.run.commands.helptext import METHOD
from c40face.run.commands.options import Decorator, batch, board, bundle, frame, option

_USUAL = f"{DEFAULT}, or the method whose options are given"
_SUMMARIES = {
    "views": "jets of an aligned face, from several views",
    "jets": "Wiskott's graph matching",
    "multistage": "Grudin's network",
    "elastic": "elastic graph matching",
    "bunch": "elastic bunch graph matching",
    "dynamic-links": "dynamic link matching",
}


def declared(*names: str) -> Decorator:
    """The options of these names, or all. One that is not given is None."""
    kinds = built_in().values()
    offered = {name: kind for kind in kinds for name in kind.options()}
    decorators = []
    for name in names or offered:
        declaration, default = offered[name].options()[name], getattr(offered[name], name)
        takers = ", ".join(kind.name for kind in kinds if name in kind.options())
        text = f"For {takers}: {declaration.help}." + (f" [default: {default}]" if default else "")
        choices = declaration.choices
        decorators.append(
            option(
                f"--{name}",
                type=click.Choice(choices, case_sensitive=False) if choices else declaration.kind,
                is_flag=declaration.kind is bool,
                default=None,
                metavar=declaration.word,
                help=text,
                section=METHOD,
            )
        )
    return bundle(*decorators)


def method(default: str, several: bool = False) -> Decorator:
    names = (f"{name} ({_SUMMARIES[name]})" if name in _SUMMARIES else name for name in METHODS)
    text = f"How to recognise: {', '.join(names)}, or your own class as FILE.py:NAME."
    if several:
        text += " Several, with commas between them, are compared."
    metavar = "METHOD,..." if several else "METHOD"
    return option("--method", metavar=metavar, help=f"{text} [default: {default}]", section=METHOD)


def comparable(default: str = _USUAL) -> Decorator:
    """The options of a command that takes several methods."""
    return bundle(method(default, several=True), declared(), frame, batch)


recogniser = bundle(board, method(_USUAL), declared(), frame, batch)
