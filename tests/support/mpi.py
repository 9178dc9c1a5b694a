import os
import tempfile

# An mpirun that ends removes the folder that all share by default, under one that is starting.
SESSIONS = tempfile.TemporaryDirectory(prefix="weft-mpi-")


def mpirun_arguments(ranks: int) -> list[str]:
    """For ranks on this machine alone, which talk over shared memory and loopback."""
    settings = {"pml": "ob1", "btl": "self,vader", "oob_tcp_if_include": "lo",
                "odls_base_sigkill_timeout": "0", "orte_tmpdir_base": SESSIONS.name}
    return [*(word for name, value in settings.items() for word in ("--mca", name, value)),
            *(["--allow-run-as-root"] if os.geteuid() == 0 else []),
            "--quiet", "--oversubscribe", "-n", str(ranks)]
