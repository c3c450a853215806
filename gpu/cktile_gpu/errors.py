"""Why a job did not finish. A layout that cannot be run at all is an `InputError`."""


class GpuError(Exception):
    """The compiler, the driver or the worker failed."""


class BackendMissing(GpuError):
    """A card, a library or a compiler is not there. The message says how to get it."""


class CompileError(GpuError):
    def __init__(self, compiler: str, log: str) -> None:
        super().__init__(f"{compiler} could not compile the kernel:\n{log.strip()[:4000]}")
        self.log = log


class Cancelled(GpuError):
    pass
