"""The signatures that `help` and `inspect` show for the methods of `Memory`."""

import re
from inspect import Parameter, Signature
from typing import Any

from kenning.operation import REQUIRED, Operation

_MODULE_PREFIX = re.compile(r"\b(?:kenning|collections|typing|os)(?:\.[a-z_]+)*\.(?=[A-Z])")


class _ShortSignature(Signature):
    """Holds the real types, and prints them without their modules."""

    def __str__(self) -> str:
        return _MODULE_PREFIX.sub("", super().__str__())

    def format(self, **options: Any) -> str:
        """What `help` calls instead, since Python 3.13."""
        return _MODULE_PREFIX.sub("", vars(Signature)["format"](self, **options))


def signature_of(operation: Operation[..., Any]) -> Signature:
    """With `self` for the workspace, and with groups of options written out."""
    parameters = [
        Parameter(
            declared.name,
            Parameter.POSITIONAL_OR_KEYWORD if declared.is_positional else Parameter.KEYWORD_ONLY,
            default=Parameter.empty if declared.default is REQUIRED else declared.default,
            annotation=declared.annotation,
        )
        for declared in operation.parameters
    ]
    own = Parameter("self", Parameter.POSITIONAL_OR_KEYWORD)
    return _ShortSignature([own, *parameters], return_annotation=operation.result_type)
