"""The drivers' contract, test/unit/test_warehouse.c, with a real PostgreSQL."""

import os
import subprocess

from support.postgres import Postgres
from support.product import BIN, ROOT


def test_every_driver_keeps_the_contract(postgres: Postgres) -> None:
    build = os.path.relpath(BIN.parent, ROOT)
    program = f"{build}/test/test_warehouse"
    if not (ROOT / program).exists():
        sanitized = b"__asan_init" in (BIN / "conductor").read_bytes()
        subprocess.run(
            ["make", f"BUILD={build}", f"SANITIZE={'1' if sanitized else ''}", program], cwd=ROOT, check=True
        )

    env = os.environ | {"DW_TEST_POSTGRES_URL": postgres.create_database("contract")}
    done = subprocess.run([ROOT / program], env=env, capture_output=True, text=True, timeout=300, check=False)

    output = done.stdout + done.stderr
    assert done.returncode == 0, output
    assert "The contract on postgres" in output
    assert "skipped" not in output.lower()
