"""Memory for coding agents that can show its evidence.

Start with `Memory.open`. The errors, `KenningWarning` and the types in each result are here too.
"""

# Every command imports this file, so it imports nothing until something is asked for.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from kenning.interfaces.python_stub import *  # noqa: F403
    from kenning.memory import KenningWarning as KenningWarning
    from kenning.memory import Memory as Memory
else:

    def __getattr__(name):
        from importlib import import_module

        if name == "__all__":
            return sorted(_exports())
        if not name[:1].isupper() or not (module := _exports().get(name)):
            raise AttributeError(f"module 'kenning' has no attribute {name!r}")
        globals()[name] = getattr(import_module(module), name)
        return globals()[name]

    def __dir__():
        return sorted({*globals(), *_exports()} - {"TYPE_CHECKING"})


def _exports() -> dict[str, str]:
    """Map each exported name to its module, by reading the stub: importing it would load all."""
    import ast
    from pkgutil import get_data

    stub = ast.parse(get_data(__name__, "interfaces/python_stub.py") or b"")
    imports = [node for node in stub.body if isinstance(node, ast.ImportFrom)]
    modules = {alias.name: str(node.module) for node in imports for alias in node.names}
    [exported] = [node.value for node in stub.body if isinstance(node, ast.Assign)]
    own = dict.fromkeys(["KenningWarning", "Memory"], "kenning.memory")
    return own | {name: modules[name] for name in ast.literal_eval(exported)}
