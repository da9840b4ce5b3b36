"""The errors a user can put right. Each message names the place and the cure."""


class KerasImputeError(Exception):
    """The base of every error that the command line prints without a traceback."""


class DataError(KerasImputeError, ValueError):
    """A table or a setting is bad, ambiguous or beyond a limit."""


class ModelError(KerasImputeError, ValueError):
    """A model is damaged, foreign, too new, untrained or unable to be exported."""


class MissingDependencyError(KerasImputeError, ImportError):
    """The job needs a package that is not installed."""
