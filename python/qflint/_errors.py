class Error(RuntimeError):
    """The base class of all qflint's errors. The message names the cause."""

    __module__ = "qflint"


class InputError(Error, ValueError):
    """A setting, argument or file that cannot be used."""

    __module__ = "qflint"
