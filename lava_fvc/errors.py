"""The errors that lava-fvc raises. Each message names the file, the cause and, where there is one, the remedy."""


class LavaFvcError(Exception):
    """The root of every error that lava-fvc raises on purpose."""


class AudioError(LavaFvcError, ValueError):
    """A recording cannot be read, or holds no usable speech."""


class SeveralTalkersError(AudioError):
    """Speech that should be one person's clearly holds more than one voice."""


class InputError(LavaFvcError, ValueError):
    """A list, label file, stored file, argument or option is wrong."""


class OutputError(LavaFvcError, OSError):
    """A result cannot be written where it was asked for."""


class RunError(LavaFvcError, RuntimeError):
    """The network cannot run on the chosen profile, a worker failed, or an extra is not installed."""
