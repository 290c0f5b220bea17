"""Finds the Ray Data calls in a script without running it.

``count`` and ``sum`` are also methods of lists, arrays and data frames. So a method counts only
where its object can be followed back to Ray Data, through names, containers, loops and the
script's own functions. A call that cannot be followed is missed, and never guessed.
"""

import ast

from feedbook.guide.calls.public import MODULE, public_calls

# Calls from elsewhere that hand out Ray Data's objects.
_OTHER_SOURCES = {"get_dataset_shard": "DataIterator", "transform": "Dataset"}
_READS_CONTAINER = {"items", "values"}


def calls_in(source: str) -> set[str]:
    return _Script(ast.parse(source)).calls()


class _Script:
    def __init__(self, module: ast.Module) -> None:
        self._nodes = list(ast.walk(module))
        self._functions = {n.name: n for n in self._nodes if isinstance(n, ast.FunctionDef)}
        self._classes: dict[str, str] = {}  # Of variables, and of what the functions return.

    def calls(self) -> set[str]:
        known = -1
        while known < len(self._classes):  # Each name that is learned can explain others.
            known = len(self._classes)
            for node in self._nodes:
                self._learn_from(node)
        return {call for node in self._nodes if (call := self._ray_call(node))}

    def _learn_from(self, node: ast.AST) -> None:
        match node:
            case ast.Assign(targets=[target, *_], value=value):
                self._bind(target, value)
            case ast.For(target=target, iter=value) | ast.comprehension(target=target, iter=value):
                self._bind(target, value)
            case ast.FunctionDef(name=name):
                for inner in ast.walk(node):
                    if isinstance(inner, ast.Return) and inner.value:
                        self._bind(ast.Name(name), inner.value)
            case ast.Call(func=ast.Name(id=name), args=arguments) if name in self._functions:
                parameters = self._functions[name].args.args
                for parameter, argument in zip(parameters, arguments, strict=False):
                    self._bind(ast.Name(parameter.arg), argument)

    def _bind(self, target: ast.expr, value: ast.expr) -> None:
        match target, value:
            case ast.Tuple(elts=targets), ast.Tuple(elts=values):
                for pair in zip(targets, values, strict=False):
                    self._bind(*pair)
            case ast.Tuple(elts=[*_, last]), ast.Call(func=ast.Attribute(attr="items")):
                self._bind(last, value)
            case ast.Tuple(elts=targets), _:
                for one in targets:
                    self._bind(one, value)
            case ((ast.Name(id=name) | ast.Subscript(value=ast.Name(id=name))), _):
                if found := self._class_of(value):
                    self._classes.setdefault(name, found)

    def _ray_call(self, node: ast.AST) -> str | None:
        """The call that an attribute names, whether it is called here or passed on."""
        if not isinstance(node, ast.Attribute):
            return None
        is_module = isinstance(node.value, ast.Attribute) and ast.unparse(node.value) == MODULE
        name = f"{MODULE if is_module else self._class_of(node.value)}.{node.attr}"
        return name if name in public_calls() else None

    def _class_of(self, node: ast.expr) -> str | None:
        """The Ray Data class of a value, or of what it holds."""
        match node:
            case ast.Name(id=name) | ast.Call(func=ast.Name(id=name)) if name in self._classes:
                return self._classes[name]
            case ast.Call(func=ast.Attribute(attr=name)) if name in _OTHER_SOURCES:
                return _OTHER_SOURCES[name]
            case ast.Call(func=ast.Attribute(value=inner, attr=name)) if name in _READS_CONTAINER:
                return self._class_of(inner)
            case ast.Call(func=function):
                call = self._ray_call(function)
                return public_calls()[call] if call else None
            case ast.Subscript(value=inner) | ast.DictComp(value=inner):
                return self._class_of(inner)
            case ast.ListComp(elt=inner) | ast.GeneratorExp(elt=inner) | ast.IfExp(body=inner):
                return self._class_of(inner)
            case ast.List(elts=[inner, *_]) | ast.Tuple(elts=[inner, *_]):
                return self._class_of(inner)
            case ast.Dict(values=[inner, *_]):
                return self._class_of(inner)
        return None
